"""Starting local jobs as forks of one process that has already imported the libraries.

A small job would otherwise spend most of its time on imports. Each job still has its own process, log and exit status.
"""
