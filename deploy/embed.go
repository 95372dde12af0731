// Package deploy gives the command line the manifests that it must know of before they are applied.
package deploy

import _ "embed"

// RBAC holds the accounts, roles and bindings of an installation in the namespace sluice.
//
//go:embed rbac.yaml
var RBAC []byte
