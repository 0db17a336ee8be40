apiVersion: v2
name: noflip
description: Serves text models, trains their updates, and blends old and new at any alpha.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
