"""Library models with dynamic sizes, through both of PyTorch's exporters."""

import warnings

import onnx
import torch
import transformers
from onnx_support import OnnxCase, ramp


class Call(torch.nn.Module):
    def __init__(self, model, function):
        super().__init__()
        self.model, self.function = model, function

    def forward(self, x):
        return self.function(self.model, x)


class Exports(OnnxCase):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def check(self, model, function, axes, shapes):
        path = self.folder / "exported"
        example = (torch.from_numpy(ramp(*shapes[0])),)
        for options in (
            {"dynamo": True, "dynamic_shapes": [dict.fromkeys(axes, torch.export.Dim.DYNAMIC)]},
            {"dynamo": False, "dynamic_axes": {"x": {axis: f"d{axis}" for axis in axes}}},
        ):
            with self.subTest(dynamo=options["dynamo"]), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = Call(model, function).eval()
                options |= {"input_names": ["x"], "external_data": False, "verbose": False}
                torch.onnx.export(module, example, path, **options)
                self.compare(onnx.load(path), ([ramp(*x) / 8] for x in shapes), tolerance=1e-4)

    def test_flattened_convolution(self):
        def flatten(convolve, x):
            y = convolve(x)
            return y.reshape(y.shape[0], y.shape[1], y.shape[2] * y.shape[3])

        shapes = [(2, 3, 9, 12), (1, 3, 1, 2), (3, 3, 8, 5)]
        self.check(torch.nn.Conv2d(3, 3, 3, 2, 1), flatten, (0, 2, 3), shapes)

    def test_wav2vec2(self):
        config = transformers.Wav2Vec2Config(
            hidden_size=32,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=32,
            conv_dim=(8,) * 7,
            num_conv_pos_embeddings=16,
            num_conv_pos_embedding_groups=2,
        )
        model, shapes = transformers.Wav2Vec2Model(config), [(2, 4000), (1, 400), (3, 2477)]
        self.check(model, lambda model, x: model(x).last_hidden_state, (0, 1), shapes)

    def test_detr(self):
        backbone = transformers.ResNetConfig(
            embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_features=["stage4"]
        )
        config = transformers.DetrConfig(
            backbone_config=backbone,
            d_model=32,
            encoder_layers=1,
            decoder_layers=1,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            encoder_ffn_dim=32,
            decoder_ffn_dim=32,
            num_queries=5,
        )
        model = transformers.DetrForObjectDetection(config)
        shapes = [(2, 3, 96, 130), (1, 3, 161, 67)]
        self.check(model, lambda model, x: model(x).logits, (0, 2, 3), shapes)
