package model

// Listing is a resource whose objects a run of a deleting or cleanup policy judges.
// Its other fields narrow the list. They may let through more than the policy matches.
type Listing struct {
	APIResource
	// Namespaces are those to list in. None stands for all, or for a cluster-wide resource.
	Namespaces []string
	// Names are those of the only objects that can match. None stands for all.
	Names []string
	// LabelSelector is for the API server, and may be empty.
	LabelSelector string
	// Wildcard says that only a wildcard names the resource. It may then be one that
	// cannot be listed or deleted, or that cleanup was not meant to have rights on.
	Wildcard bool
}
