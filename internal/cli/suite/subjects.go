package suite

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// subjects are a list without repeats, in which a name is found at once. The zero value is empty.
type subjects struct {
	all []*subject
	// byName has each subject under both of its names.
	byName map[string][]*subject
	// byIdentity has a resource and the same object as a target under one key.
	byIdentity map[string][]*subject
}

// namesOf returns the names that pick an object: "name" and "namespace/name".
func namesOf(object *unstructured.Unstructured) []string {
	return []string{object.GetName(), object.GetNamespace() + "/" + object.GetName()}
}

func (l *subjects) add(more ...*subject) {
	if l.byName == nil {
		l.byName, l.byIdentity = map[string][]*subject{}, map[string][]*subject{}
	}
	for _, s := range more {
		identity := identify(s.object)
		if slices.Contains(l.byIdentity[identity], s) {
			continue
		}
		l.all = append(l.all, s)
		l.byIdentity[identity] = append(l.byIdentity[identity], s)
		for _, name := range namesOf(s.object) {
			l.byName[name] = append(l.byName[name], s)
		}
	}
}

// sameAs returns the subjects that are the same object as s, itself included.
func (l *subjects) sameAs(s *subject) []*subject { return l.byIdentity[identify(s.object)] }

// objectFile is a file of Kubernetes objects, which are shared and read-only.
type objectFile struct {
	objects []*unstructured.Unstructured
	// byIdentity has the first object of each identity.
	byIdentity map[string]*unstructured.Unstructured
	// err says why there are no objects.
	err error
}

func newObjectFile(objects []*unstructured.Unstructured) *objectFile {
	file := &objectFile{objects: objects, byIdentity: map[string]*unstructured.Unstructured{}}
	for _, object := range slices.Backward(objects) {
		file.byIdentity[identify(object)] = object
	}
	return file
}

// find returns the first object with the identity of object, or nil.
func (f *objectFile) find(object *unstructured.Unstructured) *unstructured.Unstructured {
	return f.byIdentity[identify(object)]
}
