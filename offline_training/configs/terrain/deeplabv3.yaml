# A baseline from segmentation_models_pytorch.
decoder: DeepLabV3
backbone: resnet18.a1_in1k
