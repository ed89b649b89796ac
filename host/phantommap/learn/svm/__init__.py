"""The methods of Huang et al. 2018: samplers, support vector machines and active learning."""
