package v2

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// SchemeGroupVersion is the version under which the kinds of this package are stored.
var SchemeGroupVersion = schema.GroupVersion{Group: kyvernov1.GroupName, Version: "v2"}
