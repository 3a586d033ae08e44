"""The callbacks that move beta and the number of options."""

import math
from types import SimpleNamespace

from helpers import AfterBatch, differing, fit, tiny

import dsr
from dsr.methods.decision_states.schedules import BetaAnnealing, OptionCurriculum
from dsr.runs.folder import read_metrics


def test_beta_and_the_curriculum_in_a_run(trained):
    rows = read_metrics(trained("option_discovery"))
    assert [float(row["beta"]) for row in rows[:5]] == [0, 2.5e-4, 7.5e-4, 1e-3, 1e-3]
    assert sorted({int(row["options"]) for row in rows}) == [2, 4]


def _stage():
    stage = dsr.build_stage(dsr.configure(*tiny("option_discovery")))
    return SimpleNamespace(network=stage.network, config=stage.config, steps=10**6)


def test_the_curriculum_waits_for_confidence():
    stage = _stage()
    curriculum = OptionCurriculum(stage.config.options.model_copy(update={"threshold": 0.75}))
    for confidence, options in ((0.74, 2), (0.8, 7)):
        for _ in range(100):
            curriculum.after_batch(stage, {"confidence": confidence})
        assert stage.network.options == options


def test_the_geometric_mean_is_that_of_log_q():
    stage = _stage()
    settings = stage.config.options.model_copy(update={"threshold": 0.75, "mean": "geometric"})
    curriculum = OptionCurriculum(settings)
    for mean_q, options in ((0.74, 2), (0.8, 4)):
        for _ in range(100):
            curriculum.after_batch(stage, {"confidence": 0.9, "empowerment": math.log(2 * mean_q)})
        assert stage.network.options == options


def test_beta_can_wait_for_empowerment():
    stage = _stage()
    annealing = BetaAnnealing(stage.config.bottleneck.model_copy(update={"after_empowerment": 0.5}))
    for empowerment, noise in ((0.4, 0), (0.6, 1)):
        for _ in range(50):
            annealing.after_batch(stage, {"empowerment": empowerment})
        assert stage.network.noise_scale == noise


def test_the_best_weights_at_full_beta_are_handed_on(tmp_path):
    seen = {}

    def script(stage, batch):
        seen[stage.steps] = {key: value.clone() for key, value in stage.network.named_parameters()}
        learn = type(stage).learn
        scores = {64: 9.0, 320: 1.0}  # The 9 comes before beta is full.
        stage.learn = lambda batch: learn(stage, batch) | {"empowerment": scores.get(stage.steps, 0.0)}

    stage = fit(tiny("option_discovery"), tmp_path, [AfterBatch(script)])
    assert stage.best["steps"] == 320
    loaded = dict(dsr.load(tmp_path).snapshot.network().named_parameters())
    assert not differing(loaded, seen[320]) and differing(loaded, seen[640])
