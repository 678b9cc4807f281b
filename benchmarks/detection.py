"""Detection from a healthy reference alone.

python benchmarks/detection.py years --cache DIR     two simulated years of each bridge: about 15 CPU-minutes each
python benchmarks/detection.py surveys --cache DIR   references of nine or ten simulated recordings
python benchmarks/detection.py places                how near to the damage the named sensors are
python benchmarks/detection.py measured              the measured data in ../shared
"""

import argparse
import os
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from detection_peers import frequencies, identified, mahalanobis, neighbours
from detection_years import HOURS_AFTER_DAMAGE, N_CHANNELS, kept, years
from timing import Timing, allocated_mb, best_s

import spanwise
from spanwise import Records, dsp, simulate
from spanwise.methods.detection import AlarmRule
from spanwise.methods.detection.sensitivity import smallest_drops

#: No design choice was made on these seeds.
SEED = 900
SHARED = Path(os.environ.get("SPANWISE_SHARED", Path(__file__).parents[2] / "shared")) / "data"
#: The peers learn from every fourth hour, which is ample for a covariance and saves most of their time.
PEER_STRIDE = 4


def monitored(index: int, cache: Path, peers: bool) -> list[dict]:
    reference, healthy, spells = years(SEED, index, cache)
    name, later = reference.column("structure")[0], healthy + Records.concat(spells)
    model = spanwise.method("vibration").adapt(reference=reference)
    smallest = smallest_drops(model.detectability())
    print(name, model.describe(), "smallest drops (%):", (100 * smallest).round(1).to_dict(), flush=True)
    results = []
    for given, records in (("yes", later), ("no", later.with_columns(temperature_c=None))):
        rows = model.predict(records).to_frame()
        year, damaged = rows[: len(healthy)], rows[len(healthy) :]
        delays = []
        for first in range(0, len(damaged), HOURS_AFTER_DAMAGE):
            spell = damaged[first : first + HOURS_AFTER_DAMAGE]
            raised = model.alarms(spell)["raised"]
            delays.append((spell["time"] <= raised[0]).sum() if len(raised) else HOURS_AFTER_DAMAGE + 1)
        own = {"novel (%)": 100 * year["novel"].mean(), "false": len(model.alarms(year))}
        own |= {"own median": np.median(delays), "own worst": max(delays)}
        scores = rows["novelty"].where(rows["status"] != "outside reference conditions").to_numpy()
        results.append({"method": "vibration", "°C": given, **own, **at_equal_rate(scores, len(healthy))})
        print(results[-1], flush=True)
    if peers:
        everything = reference[::PEER_STRIDE] + later
        logs = frequencies(
            identified(everything, cache / f"{name}-modes.npy"), model.detector.reader.modes, model.scales
        )
        n_known, temperatures_c = len(everything) - len(later), [everything.column("temperature_c")]
        shares = np.isfinite(logs[:n_known]).mean(axis=0)
        variants = {"mahalanobis": [mahalanobis, partial(mahalanobis, trimmed=0.05)], "neighbours": [neighbours]}
        for (given, more), (peer, forms) in product({"yes": temperatures_c, "no": []}.items(), variants.items()):
            # Each peer is given its best form, and its best choice of modes by how often they are identified.
            tables = [np.column_stack([logs[:, shares > least], *more]) for least in (0.5, 0.8, 0.95)]
            scores = [form(table[:n_known], table[n_known:]) for table in tables for form in forms]
            best = min((at_equal_rate(each, len(healthy)) for each in scores), key=lambda result: result["mean"])
            results.append({"method": peer, "°C": given, **best})
    return [{"bridge": name, **result} for result in results]


def at_equal_rate(scores: np.ndarray, n_healthy: int) -> dict:
    """Delays in hourly records, with the limit and the persistence that suit this method best among those that give
    one false episode in the healthy year. Every method gets this hindsight. A miss counts as 49."""
    scores = np.nan_to_num(scores, nan=np.nanmedian(scores[:n_healthy]))
    healthy, spells = scores[:n_healthy], scores[n_healthy:].reshape(-1, HOURS_AFTER_DAMAGE)
    tried = []
    for limit in np.quantile(healthy, [0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999]):
        rule = AlarmRule.learn(healthy / limit, np.full(n_healthy, np.nan))
        totals = np.cumsum(rule.steps(spells / limit), axis=1)
        raised = totals - np.minimum(np.minimum.accumulate(totals, axis=1), 0) > np.append(rule.excursions, [0, 0])[1]
        tried.append(np.where(raised.any(axis=1), raised.argmax(axis=1), HOURS_AFTER_DAMAGE) + 1)
    delays = min(tried, key=np.mean)
    return {"mean": delays.mean(), "median": np.median(delays), "in a day": f"{np.sum(delays <= 24)}/{len(delays)}"}


def surveyed(preset: str, seed: int, cache: Path) -> pd.DataFrame:
    """Whole recordings of every state and of four healthy days, against references of one and of two of those days."""
    bridge = simulate.describe(preset, seed, n_channels=N_CHANNELS)
    records = simulate.bridge(bridge, seed, states=["healthy", "healthy", *bridge.labels])
    records = kept(records, cache / f"{preset}-{seed}-surveys.npy").with_columns(role=None)
    table = records.to_frame()
    days = [np.flatnonzero(table["survey"] == day) for day in table["survey"][table["label"] == "healthy"].unique()]
    parts = []
    for name, chosen, rows in (("two days", days[:2], [day[::2] for day in days[:2]]), ("one day", days[:1], days[:1])):
        model = spanwise.method("vibration").adapt(reference=records[np.concatenate(rows)])
        found = model.predict(records).to_frame()
        state = table["label"].replace("healthy", "healthy, another day")
        state[np.concatenate(chosen)] = "healthy, the same days"
        alarms = found.groupby("survey")[found.columns].apply(lambda day, model=model: len(model.alarms(day)) > 0)
        columns = {"state": state, "novel": found["novel"].astype(float), "alarm": table["survey"].map(alarms)}
        parts.append(pd.DataFrame({"preset": preset, "reference": name, **columns}).drop(np.concatenate(rows)))
    return pd.concat(parts)


def located(seed: int) -> list[int]:
    """For each damage that is found, how many of ten sensors are nearer to it along the deck than the first named."""
    bridge = simulate.describe("population", seed, n_channels=10)
    times, places_m = pd.date_range("2025-07-01", periods=10, freq="5h"), {s.name: s.x_m for s in bridge.sensors}
    model = spanwise.method().adapt(reference=simulate.history(bridge, times, seed, n_samples=32_768))
    ranks = []
    for state in bridge.states:
        place_m = (state.cracks or state.masses or [bridge.supports[state.supports[0].support - 1]])[0].x_m
        record = simulate.history(bridge, ["2025-07-06"], seed, n_samples=32_768, damage=state)
        if named := model.predict(record).to_frame()["changed_near"][0].partition(", ")[0]:
            ranks.append(sum(abs(each - place_m) < abs(places_m[named] - place_m) for each in places_m.values()))
    return ranks


def measured() -> None:
    frame = spanwise.read(SHARED / "weimar-frame/records.csv")
    pipe = spanwise.read(SHARED / "steel-pipe/records.csv").with_columns(role=None)
    for name, method, reference, rest in (
        ("weimar-frame, first 8", "vibration", frame[:8], frame[8:]),
        ("weimar-frame, last 8", "vibration", frame[7:], frame[:7]),
        ("weimar-frame, odd", "vibration", frame[::2], frame[1::2]),
        ("steel-pipe, first 150", "ultrasonic", pipe[:150], pipe[150:]),
    ):
        model = spanwise.method(method).adapt(reference=reference)
        rows = model.predict(rest).to_frame()
        print(name, model.describe().get("modes", ""), rows.groupby("label")["novel"].agg(["sum", "count"]), sep="\n")
        print(f"largest healthy novelty {rows['novelty'][rows['label'] == 'healthy'].max():.2f}")
        print(model.alarms(rows).to_string(), end="\n\n")


def timings(large: bool = False):
    records = simulate.bridge("population", SEED, n_bridges=1, n_channels=6, n_recordings=24, states=["healthy"])
    x = np.array([source.open().read(0, 65_536) for source in records.sources])
    dsp.identify_modes(x[0], 100)
    yield Timing("Modes of 11 minutes, 6 channels", best_s(lambda: dsp.identify_modes(x[0], 100)), **_peer(x[0]))
    reference, day = Records.from_array(x[:10], 100), Records.from_array(x[24:], 100)
    model = spanwise.method("vibration").adapt(reference=reference)
    yield Timing("`adapt` to ten such recordings", best_s(lambda: spanwise.method().adapt(reference=reference), 2))
    seconds = best_s(lambda: model.predict(day))
    yield Timing(
        "Novelty and modes of 24 of them",
        seconds,
        allocated_mb(lambda: model.predict(day)),
        note=f"{100 * seconds:.0f} s for 100 bridges' day, on one core",
    )


def _peer(x: np.ndarray) -> dict:
    """KOMA's covariance-driven identification at the same lags and orders, without its clustering or any errors."""
    try:
        from koma.oma import covssi
    except ImportError:
        return {}
    orders = list(dsp.modal.ORDERS)
    return {"peer": "KOMA", "peer_s": best_s(lambda: covssi(x.T.astype(float), 100, 25, orders, showinfo=False))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["years", "surveys", "places", "measured"])
    parser.add_argument("--cache", type=Path, help="Keeps the simulated samples: 3 GB for each bridge's two years.")
    parser.add_argument("--bridges", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--seeds", type=int, default=4)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.cache or Path(scratch)
        if asked.part == "years":
            for bridge_index in asked.bridges:
                print(
                    pd.DataFrame(monitored(bridge_index, folder, not asked.no_peers)).round(2).to_string(), flush=True
                )
        elif asked.part == "surveys":
            seeds = range(SEED, SEED + asked.seeds)
            every = pd.concat(surveyed(preset, seed, folder) for preset in ("z24", "population") for seed in seeds)
            print((100 * every.groupby(["preset", "state", "reference"]).mean()).unstack().round().to_string())
            damaged = every[~every["state"].str.startswith("healthy")]
            print((100 * damaged.groupby(["preset", "reference"])[["novel", "alarm"]].mean()).round().to_string())
        elif asked.part == "places":
            found_ranks = np.concatenate([located(seed) for seed in range(SEED, SEED + 2 * asked.seeds)])
            print(f"{len(found_ranks)} named; among the nearest three of ten: {np.mean(found_ranks < 3):.0%}")
        else:
            measured()
