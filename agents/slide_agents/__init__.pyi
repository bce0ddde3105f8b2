from .agent import Agent as Agent
from .agent import load as load
from .config.train_config import TrainConfig as TrainConfig
from .envs.sb3 import make_vec_env as make_vec_env
from .evaluation import Report as Report
from .evaluation import compare as compare
from .evaluation import evaluate as evaluate
from .runs.launch import train as train
