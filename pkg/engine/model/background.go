package model

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// Generated is an object as a rule wants it, without labels of ownership.
type Generated struct {
	Object *unstructured.Unstructured
	// Source is the original of a copy.
	Source *Ref
	// Listed tells a copy made by cloneList from one made by clone.
	Listed bool
}

// Source is an original to be copied, or with a Selector all that it picks.
type Source struct {
	Ref      Ref
	Selector labels.Selector
	// Missing says that a live read did not find it.
	Missing bool
}

// Target is an existing object that a rule may patch.
type Target struct {
	// Ref is where Object was read, and where it is written.
	Ref    Ref
	Object *unstructured.Unstructured
	// Entry is the position in the rule's targets that found it.
	Entry int
}
