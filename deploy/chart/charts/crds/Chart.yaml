# Helm stores a chart's own files in the release, beside what it renders from them, and
# a release must fit a Secret. It does not store a subchart's files, so the CRDs are here.
# make generate writes them, and the parent's templates/crds.yaml renders them.
apiVersion: v2
name: crds
description: The files of Sluice's CRDs
version: 0.0.0
