"""A reduced form of benchmarks/simulator_calibration.py: shorter recordings, and wide bounds."""

from spanwise import evaluate, simulate


def test_z24_ranks_the_methods_as_the_real_bridge_does():
    study = evaluate.Study(
        protocol=["interleaved", "chronological"],
        methods=["loudness", "log-spectrum", "cross-spectral"],
        n_shots=5,
        n_episodes=2,
        window_s=20.48,
    )
    summary = evaluate.run(study, data=simulate.bridge("z24", n_samples=16_384)).summary
    scores = summary.set_index(["protocol", "method"])["macro_f1"]
    later = scores["chronological"]
    assert later["loudness"] < 0.3
    assert 0.35 < later["log-spectrum"] < 0.65
    assert later["log-spectrum"] + 0.05 < later["cross-spectral"] < 0.9
    assert scores["interleaved", "cross-spectral"] > later["cross-spectral"] + 0.04
