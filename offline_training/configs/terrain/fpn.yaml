# A baseline from segmentation_models_pytorch.
decoder: FPN
backbone: resnet18.a1_in1k
