"""TFX-style steps. Each holds its parameters, and its `run` takes artifacts and writes one."""

from components.deployment import Deployment
from components.evaluator import Evaluator
from components.example_gen import ExampleGen
from components.example_validator import ExampleValidator
from components.infra_validator import InfraValidator
from components.onnx_exporter import OnnxExporter
from components.overrider import Overrider
from components.pusher import Pusher
from components.statistics_gen import StatisticsGen
from components.trainer import Trainer
from components.tuner import Tuner

__all__ = [
    "Deployment",
    "Evaluator",
    "ExampleGen",
    "ExampleValidator",
    "InfraValidator",
    "OnnxExporter",
    "Overrider",
    "Pusher",
    "StatisticsGen",
    "Trainer",
    "Tuner",
]
