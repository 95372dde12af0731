apiVersion: v2
name: kyverno
description: The objects of a Kyverno installation that a move depends on, for Sluice's tests
version: 0.0.0
