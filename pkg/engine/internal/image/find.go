package image

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Found is an image, with its place in an object.
type Found struct {
	Reference
	// Text is the image as it is written.
	Text string
	// Source is the string that Text was computed from, if it was not written as it is.
	Source string
	// List and Key name the image in the variable "images", as in images.initContainers.setup.
	List, Key string
	// Field leads from the object to the string. An index into an array is in decimal.
	Field []string
}

// Volumes is the List of the images that a Pod mounts as volumes.
const Volumes = "volumes"

// PodSpecPath returns the path to the Pod spec in a Pod or a Pod controller, and nil for any other kind.
func PodSpecPath(object value.Value) []string { return podSpecs[object.At("kind").Str()] }

// InWorkload returns the images of a Pod or a Pod controller: those of its three lists of
// containers, and of its volumes. An image that cannot be parsed is an error.
func InWorkload(object value.Value, defaultRegistry string) ([]Found, error) {
	path := PodSpecPath(object)
	if path == nil {
		return nil, nil
	}
	var all []Found
	spec := object.At(path...)
	for _, list := range [...]string{"initContainers", "containers", "ephemeralContainers", Volumes} {
		within := []string{"image"}
		if list == Volumes {
			within = []string{"image", "reference"}
		}
		for i, item := range spec.At(list).Items() {
			text := item.At(within...).Str()
			if strings.TrimSpace(text) == "" {
				continue // a template may leave the image for another controller to fill in
			}
			found := Found{Text: text, List: list, Key: item.At("name").Str(), Field: slices.Concat(path, []string{list, strconv.Itoa(i)}, within)}
			var err error
			if found.Reference, err = Parse(text, defaultRegistry); err != nil {
				return nil, fmt.Errorf("%s: %w", found.Pointer(), err)
			}
			all = append(all, found)
		}
	}
	return all, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns Field as a JSON pointer.
func (f *Found) Pointer() string {
	var pointer strings.Builder
	for _, step := range f.Field {
		pointer.WriteString("/" + pointerEscapes.Replace(step))
	}
	return pointer.String()
}

// Variable returns the image as the variables "image" and "images" show it.
func (f *Found) Variable() value.Value { return describe(f.Reference, f.Pointer()) }
