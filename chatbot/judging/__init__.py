"""Why a candidate is unfit, if it is."""
