"""The mathematics of the book: MDPs, advantage amplification, and stability in Bayesian RL.

Every public name is imported here, and nowhere else is there a list of them.
"""

from importlib.metadata import version as _version

from .advice.diagnosis import diagnose
from .advice.report import DiagnosedOption, Diagnosis
from .amplification.bounds import (
    amplified_gap_bound,
    discounted_ramp,
    discounted_steps,
    holding_loss_bound,
    tolerable_epsilon,
)
from .amplification.gaps import (
    SignalToNoise,
    Smoothness,
    signal_to_noise,
    smoothness,
    worst_case_value,
)
from .amplification.switching import (
    switch_delay,
    switching_gap_bound,
    switching_loss_bound,
)
from .decision.mdp import MDP
from .decision.outcomes import Outcomes
from .decision.pomdp import POMDP, Trajectory
from .decision.pomdp_file import read_pomdp
from .decision.pomdp_solver import POMDPSolution, solve_pomdp
from .decision.small_pomdps import thin_ice, tiger
from .decision.solver import Solution, evaluate, solve
from .decision.summaries import (
    Sufficiency,
    Summary,
    SummaryLearner,
    belief_mdp,
    learn_from_summary,
    sufficiency,
)
from .decision.transforms import aggregate, with_switching_cost
from .generalization.bandits import BanditPlan, BetaBandit, beta_bandit, gittins_index
from .generalization.bounds import StabilityBounds
from .generalization.certificate import Certificate, certify
from .generalization.examples import (
    bernoulli_bandits,
    choc_kale_population,
    contextual_tasks,
    hold_actions,
    sticky_doors,
)
from .generalization.family import TaskFamily
from .generalization.graph import HistoryGraph
from .generalization.lower_bound import LowerBound
from .generalization.planning import (
    MirrorDescent,
    entropy_plan,
    mirror_descent,
    plan,
    policy_gradient,
    policy_losses,
    policy_value,
    project_simplex,
)
from .generalization.policy import HistoryPolicy
from .generalization.stability import leave_one_out
from .generalization.sweeps import RegretSweep, StabilitySweep, regret_sweep, stability_sweep
from .generalization.value import PolicyValue
from .learning import rules
from .learning.features import Tiles
from .learning.learner import Learner
from .learning.limit import LearningLimit, q_learning_limit, sensor_return
from .learning.paper import Experience, LearningResult, q_learning
from .learning.results import TrainingResult, confidence_margin
from .learning.training import train
from .models.changing_users import changing_users
from .models.choc_kale import CHOC, KALE, ChocKale
from .models.control import CartPole, MountainCar, Pendulum
from .models.examples import gallery, random_mdp, ring
from .models.files import LoadedModel, load_model
from .models.hidden_user import choc_kale_pomdp
from .models.sensors import FilteredUser, Sensor, SmoothedUser
from .models.simulator import Simulator
from .models.slate import SlateUser

__version__ = _version("amplify-edu")
__all__ = [
    "BanditPlan",
    "BetaBandit",
    "CHOC",
    "CartPole",
    "Certificate",
    "ChocKale",
    "DiagnosedOption",
    "Diagnosis",
    "Experience",
    "FilteredUser",
    "HistoryGraph",
    "HistoryPolicy",
    "KALE",
    "Learner",
    "LearningLimit",
    "LearningResult",
    "LoadedModel",
    "LowerBound",
    "MDP",
    "MirrorDescent",
    "MountainCar",
    "Outcomes",
    "POMDP",
    "POMDPSolution",
    "Pendulum",
    "PolicyValue",
    "RegretSweep",
    "Sensor",
    "SignalToNoise",
    "Simulator",
    "SlateUser",
    "SmoothedUser",
    "Smoothness",
    "Solution",
    "StabilityBounds",
    "StabilitySweep",
    "Sufficiency",
    "Summary",
    "SummaryLearner",
    "TaskFamily",
    "Tiles",
    "TrainingResult",
    "Trajectory",
    "aggregate",
    "amplified_gap_bound",
    "belief_mdp",
    "bernoulli_bandits",
    "beta_bandit",
    "certify",
    "changing_users",
    "choc_kale_pomdp",
    "choc_kale_population",
    "confidence_margin",
    "contextual_tasks",
    "diagnose",
    "discounted_ramp",
    "discounted_steps",
    "entropy_plan",
    "evaluate",
    "gallery",
    "gittins_index",
    "hold_actions",
    "holding_loss_bound",
    "learn_from_summary",
    "leave_one_out",
    "load_model",
    "mirror_descent",
    "plan",
    "policy_gradient",
    "policy_losses",
    "policy_value",
    "project_simplex",
    "q_learning",
    "q_learning_limit",
    "random_mdp",
    "read_pomdp",
    "regret_sweep",
    "ring",
    "rules",
    "sensor_return",
    "signal_to_noise",
    "smoothness",
    "solve",
    "solve_pomdp",
    "stability_sweep",
    "sticky_doors",
    "sufficiency",
    "switch_delay",
    "switching_gap_bound",
    "switching_loss_bound",
    "thin_ice",
    "tiger",
    "tolerable_epsilon",
    "train",
    "with_switching_cost",
    "worst_case_value",
]
