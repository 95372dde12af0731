package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The group and kinds of this package.
const (
	GroupName         = "sluice.dev"
	UpdateRequestKind = "UpdateRequest"
	InventoryKind     = "Inventory"
)

// The version and resources under which the kinds are served.
var (
	SchemeGroupVersion    = schema.GroupVersion{Group: GroupName, Version: "v1"}
	UpdateRequestResource = SchemeGroupVersion.WithResource("updaterequests")
	InventoryResource     = SchemeGroupVersion.WithResource("inventories")
)

// AddToScheme registers the kinds of this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(SchemeGroupVersion, &UpdateRequest{}, &UpdateRequestList{}, &Inventory{}, &InventoryList{})
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
}
