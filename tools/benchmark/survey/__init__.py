"""Surveys a workload of many convolutions in limited time, for the spread of their speeds."""
