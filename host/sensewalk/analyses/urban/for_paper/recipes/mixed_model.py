"""A mixed model of the outcome on each feature of the surroundings. It needs statsmodels.

    python mixed_model.py [FEATURE ...]

Run it in the folder that holds model_table.csv. It prints a CSV table, with a row for each feature. Name the
features that you planned to test, since `p_holm` is corrected for all that are run.

Do not fit a plain mixed model to windows.csv. Neighbouring windows are alike, and everyone settles, climbs
and stops at the same places. Such a model has given p = .001 for an effect that was not there.
"""

import sys
import warnings

import pandas as pd
from scipy import stats
from statsmodels.formula.api import mixedlm
from statsmodels.stats.multitest import multipletests

METHODS = (
    "For each feature, a linear mixed model was fitted by REML to the adjusted means of each walk at each "
    "place (statsmodels), with a random slope by walker and a crossed random intercept by place. The "
    "standard error was the larger of the model's and a jackknife's by place. The t test had one degree of "
    "freedom fewer than the walkers or the places, whichever were fewer. Intervals and tests were widened by "
    "an allowance for errors in the adjustment for effort, and p values were corrected by Holm's method."
)


def jackknife_error(rows: pd.DataFrame) -> float:
    """From leaving out each place in turn. The model alone is misled by one place that is unlike the rest."""
    sums = rows[["value", "outcome"]].mul(rows["value"], axis=0).groupby(rows["place"]).sum()
    others = sums.sum() - sums
    return float(((len(sums) - 1) * (others["outcome"] / others["value"]).var(ddof=0)) ** 0.5)


def fit(rows: pd.DataFrame) -> dict[str, float]:
    """The change in the outcome for one standard deviation of the feature, with its 95 % interval."""
    # statsmodels fits crossed effects as variance components of a single group.
    crossed = {"place": "0 + C(place)", "walker": "0 + C(participant):value"}
    model = mixedlm("outcome ~ value", rows.assign(everyone=1), groups="everyone", vc_formula=crossed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of a variance near zero, which may well be right
        result = model.fit(method="powell")
    if not result.converged:
        raise SystemExit(f"The model of {rows['feature'].iloc[0]} did not converge.")

    # As in lme4, the standard error takes the variances as known. The few degrees of freedom allow for that.
    effect, allowance = result.fe_params["value"], rows["allowance"].iloc[0]
    information = -model.hessian(result.params_object)[0][:2, :2]
    error = (information[0, 0] / (information[0, 0] * information[1, 1] - information[0, 1] ** 2)) ** 0.5
    error = max(error, jackknife_error(rows))
    freedom = rows[["participant", "place"]].nunique().min() - 1
    margin = stats.t.ppf(0.975, freedom) * error + allowance
    p = 2 * stats.t.sf(max(abs(effect) - allowance, 0) / error, freedom)
    return {
        "per": rows["per"].iloc[0],
        "effect": effect,
        "low": effect - margin,
        "high": effect + margin,
        "p": p,
    }


def fit_all(table: pd.DataFrame) -> pd.DataFrame:
    effects = pd.DataFrame([{"feature": name, **fit(rows)} for name, rows in table.groupby("feature")])
    return effects.assign(p_holm=multipletests(effects["p"], method="holm")[1])


if __name__ == "__main__":
    table = pd.read_csv("model_table.csv", converters={"participant": str, "feature": str})
    features = sys.argv[1:] or list(table["feature"].unique())
    if unknown := set(features) - set(table["feature"]):
        raise SystemExit(f"model_table.csv has no {', '.join(sorted(unknown))}. See exclusions.csv.")
    fit_all(table[table["feature"].isin(features)]).to_csv(sys.stdout, index=False)
    print("For the methods:", METHODS, file=sys.stderr)
