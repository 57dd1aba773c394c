# A baseline from segmentation_models_pytorch.
decoder: Unet
backbone: resnet18.a1_in1k
