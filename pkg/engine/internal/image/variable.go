package image

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	templateSpec = []string{"spec", "template", "spec"}
	podSpecs     = map[string][]string{
		"Pod":                   {"spec"},
		"CronJob":               {"spec", "jobTemplate", "spec", "template", "spec"},
		"DaemonSet":             templateSpec,
		"Deployment":            templateSpec,
		"Job":                   templateSpec,
		"ReplicaSet":            templateSpec,
		"ReplicationController": templateSpec,
		"StatefulSet":           templateSpec,
	}
	groups = []string{"containers", "ephemeralContainers", "initContainers"}
)

// Variable builds the `images` variable of a Pod or a Pod controller. It is keyed
// by the list and the container's name, as in images.initContainers.setup.tag.
// present is false for an object that has no image.
func Variable(object value.Value, defaultRegistry string) (images value.Value, present bool, err error) {
	path, known := podSpecs[object.At("kind").Str()]
	if !known {
		return value.Value{}, false, nil
	}
	spec, pointer := object.At(path...), "/"+strings.Join(path, "/")+"/"
	var members []value.Member
	for _, group := range groups {
		described, err := describeGroup(spec.At(group).Items(), pointer+group, defaultRegistry)
		if err != nil {
			return value.Value{}, false, err
		}
		if len(described) > 0 {
			members = append(members, value.Member{Key: group, Value: value.Object(described...)})
		}
	}
	if len(members) == 0 {
		return value.Value{}, false, nil
	}
	return value.Object(members...), true, nil
}

func describeGroup(containers []value.Value, pointer, defaultRegistry string) ([]value.Member, error) {
	members := make([]value.Member, 0, len(containers))
	for i, container := range containers {
		text := container.At("image").Str()
		if strings.TrimSpace(text) == "" {
			continue // a template may leave the image for another controller to fill in
		}
		at := pointer + "/" + strconv.Itoa(i) + "/image"
		ref, err := Parse(text, defaultRegistry)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		members = append(members, value.Member{Key: container.At("name").Str(), Value: describe(ref, at)})
	}
	return members, nil
}

func describe(ref Reference, pointer string) value.Value {
	members := []value.Member{
		{Key: "digest", Value: value.String(ref.Digest)},
		{Key: "jsonPointer", Value: value.String(pointer)},
		{Key: "name", Value: value.String(ref.Name)},
		{Key: "path", Value: value.String(ref.Path)},
		{Key: "reference", Value: value.String(ref.String())},
		{Key: "referenceWithTag", Value: value.String(ref.WithTag())},
		{Key: "registry", Value: value.String(ref.Registry)},
		{Key: "tag", Value: value.String(ref.Tag)},
	}
	return value.Object(slices.DeleteFunc(members, func(m value.Member) bool { return m.Value.Str() == "" })...)
}
