"""The onboard network: a terrain network's features, and a 1 x 1 kernel made from the text."""

from torch import Tensor, nn
from torch.nn import functional

from ..terrain.network import TerrainNetwork

FEATURES, HIDDEN = 32, 128


class Answer(nn.Module):
    """Features and texts [frame, prompt, width], or [1, width], to logits for each prompt."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        first = nn.Linear(text_width, HIDDEN)
        nn.init.normal_(first.weight, std=0.5)  # the default is for inputs far longer than 1
        self.kernel = nn.Sequential(first, nn.ReLU(), nn.Linear(HIDDEN, FEATURES + 1))

    def forward(self, features: Tensor, texts: Tensor) -> Tensor:
        kernels = self.kernel(texts).view(len(features), -1, FEATURES + 1)
        scores = kernels[..., :-1] @ features.flatten(2) + kernels[..., -1:]
        return scores.unflatten(2, features.shape[2:])


class OnboardNetwork(nn.Module):
    """As MtsNet. A trunk that is `settled` keeps the statistics of its batch norms."""

    def __init__(self, trunk: TerrainNetwork, text_width: int, settled: bool) -> None:
        super().__init__()
        self.backbone, self.settled = trunk, settled
        self.neck = nn.Sequential(
            nn.Conv2d(trunk.head.in_channels, HIDDEN, 1), nn.ReLU(), nn.Conv2d(HIDDEN, FEATURES, 1)
        )
        self.answer = Answer(text_width)

    def forward(self, image: Tensor, texts: Tensor | None = None) -> Tensor:
        """With no texts, the features."""
        if self.settled and self.backbone.training:
            self.backbone.eval()
        features = self.neck(self.backbone.features(image))
        if texts is None:
            return features
        scores = self.answer(features, texts).float()
        return functional.interpolate(scores, image.shape[2:], mode="bilinear")
