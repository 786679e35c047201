"""An executor that has a Nomad cluster run what Bayplan places on that cluster's nodes."""
