package pass

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strconv"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

var configMaps = engine.APIResource{
	Kind:       corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	Resource:   corev1.SchemeGroupVersion.WithResource("configmaps"),
	Namespaced: true,
}

// fault is what goes wrong with a call.
type fault uint8

const (
	noFault fault = iota
	// refusal is answered with an error, and has no effect.
	refusal
	// lostCall gets no answer, and has no effect.
	lostCall
	// lostReply gets no answer, and takes effect.
	lostReply
)

// memoryCluster stands in for an API server. It keeps the ConfigMaps of one
// namespace, with the managers of their labels, and the Inventories.
type memoryCluster struct {
	engine.NoCluster
	objects     map[string]*storedObject
	inventories map[string]*sluicev1.Inventory
	// version counts the writes. Each takes a second.
	version int

	// fault is asked before each call. The name is empty unless the call is about one ConfigMap.
	fault func(name string) fault
	// created and deleting are told of what the client does.
	created, deleting func(*unstructured.Unstructured)
}

type storedObject struct {
	*unstructured.Unstructured
	// managers holds who set each label, and wroteAt when each manager last changed the object.
	managers map[string]string
	wroteAt  map[string]time.Time
}

func (c *memoryCluster) now() time.Time { return time.Unix(int64(1e9+c.version), 0) }

func (c *memoryCluster) nextVersion() string {
	c.version++
	return strconv.Itoa(c.version)
}

func (c *memoryCluster) newUID() types.UID { return types.UID("uid-" + c.nextVersion()) }

// call carries out a call, as far as its fault lets it.
func (c *memoryCluster) call(name string, do func() error) error {
	switch c.fault(name) {
	case refusal:
		return apierrors.NewTooManyRequests("refused", 0)
	case lostCall:
		return context.DeadlineExceeded
	case lostReply:
		_ = do() // nobody hears how it went
		return context.DeadlineExceeded
	default:
		return do()
	}
}

// store creates or replaces an object. The manager takes over the labels that it changes.
func (c *memoryCluster) store(object *unstructured.Unstructured, manager string) *unstructured.Unstructured {
	object = object.DeepCopy()
	stored := c.objects[object.GetName()]
	if stored == nil {
		stored = &storedObject{&unstructured.Unstructured{}, map[string]string{}, map[string]time.Time{}}
		stored.SetUID(c.newUID())
		stored.SetCreationTimestamp(metav1.NewTime(c.now()))
		c.objects[object.GetName()] = stored
	}
	object.SetUID(stored.GetUID())
	object.SetCreationTimestamp(stored.GetCreationTimestamp())
	object.SetResourceVersion(stored.GetResourceVersion())
	object.SetManagedFields(stored.GetManagedFields())
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	if reflect.DeepEqual(object, stored.Unstructured) {
		return object
	}

	object.SetResourceVersion(c.nextVersion())
	stored.wroteAt[manager] = c.now()
	before := stored.GetLabels()
	owned := map[string]map[string]struct{}{}
	for key, value := range object.GetLabels() {
		if old, had := before[key]; !had || old != value {
			stored.managers[key] = manager
		}
		owner := stored.managers[key]
		if owned[owner] == nil {
			owned[owner] = map[string]struct{}{}
		}
		owned[owner]["f:"+key] = struct{}{}
	}
	var entries []metav1.ManagedFieldsEntry
	for _, owner := range slices.Sorted(maps.Keys(owned)) {
		fields, _ := json.Marshal(map[string]any{"f:metadata": map[string]any{"f:labels": owned[owner]}}) // maps always encode
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager:  owner,
			Time:     &metav1.Time{Time: stored.wroteAt[owner]},
			FieldsV1: metav1.NewFieldsV1(string(fields)),
		})
	}
	object.SetManagedFields(entries)
	stored.Unstructured = object
	return object.DeepCopy()
}

// find returns a copy of an object, if it meets the preconditions that are not empty.
func (c *memoryCluster) find(name string, uid types.UID, version string) (*unstructured.Unstructured, error) {
	stored := c.objects[name]
	switch {
	case stored == nil:
		return nil, apierrors.NewNotFound(configMaps.Resource.GroupResource(), name)
	case uid != "" && uid != stored.GetUID(), version != "" && version != stored.GetResourceVersion():
		return nil, apierrors.NewConflict(configMaps.Resource.GroupResource(), name, errors.New("it has changed"))
	}
	return stored.DeepCopy(), nil
}

func (c *memoryCluster) names() []string { return slices.Sorted(maps.Keys(c.objects)) }

func (c *memoryCluster) ResourceFor(_ context.Context, apiVersion, _ string) (engine.APIResource, error) {
	return configMapsIn(apiVersion), nil
}

func (c *memoryCluster) KindFor(_ context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	return configMapsIn(resource.Version), nil
}

// configMapsIn lets ConfigMaps stand for a kind that has several versions.
func configMapsIn(version string) engine.APIResource {
	resource := configMaps
	resource.Kind.Version, resource.Resource.Version = version, version
	return resource
}

func (c *memoryCluster) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
}

func (c *memoryCluster) Dynamic() dynamic.Interface { return memoryClient{cluster: c} }

// memoryClient has the calls that generate rules make. Any other panics.
type memoryClient struct {
	dynamic.ResourceInterface
	cluster *memoryCluster
}

func (m memoryClient) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return m
}

func (m memoryClient) Namespace(string) dynamic.ResourceInterface { return m }

// answer makes a call that returns an object.
func (m memoryClient) answer(name string, do func() (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	var object *unstructured.Unstructured
	err := m.cluster.call(name, func() (err error) {
		object, err = do()
		return err
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

func (m memoryClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	return m.answer(name, func() (*unstructured.Unstructured, error) { return m.cluster.find(name, "", "") })
}

func (m memoryClient) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	err := m.cluster.call("", func() error {
		selector, err := labels.Parse(options.LabelSelector)
		if err != nil {
			return err
		}
		for _, name := range m.cluster.names() {
			if stored := m.cluster.objects[name]; selector.Matches(labels.Set(stored.GetLabels())) {
				list.Items = append(list.Items, *stored.DeepCopy())
			}
		}
		return nil
	})
	return list, err
}

func (m memoryClient) Create(_ context.Context, object *unstructured.Unstructured, options metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return m.answer(object.GetName(), func() (*unstructured.Unstructured, error) {
		if m.cluster.objects[object.GetName()] != nil {
			return nil, apierrors.NewAlreadyExists(configMaps.Resource.GroupResource(), object.GetName())
		}
		stored := m.cluster.store(object, options.FieldManager)
		m.cluster.created(stored)
		return stored, nil
	})
}

func (m memoryClient) Update(_ context.Context, object *unstructured.Unstructured, options metav1.UpdateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return m.answer(object.GetName(), func() (*unstructured.Unstructured, error) {
		_, err := m.cluster.find(object.GetName(), object.GetUID(), object.GetResourceVersion())
		if err != nil || len(options.DryRun) > 0 {
			return object, err
		}
		return m.cluster.store(object, options.FieldManager), nil
	})
}

func (m memoryClient) Patch(ctx context.Context, name string, _ types.PatchType, patch []byte, options metav1.PatchOptions, _ ...string) (*unstructured.Unstructured, error) {
	object, err := m.cluster.find(name, "", "")
	if err != nil {
		return nil, err
	}
	text, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if text, err = jsonpatch.MergePatch(text, patch); err != nil {
		return nil, err
	}
	if err := object.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	return m.Update(ctx, object, metav1.UpdateOptions{FieldManager: options.FieldManager})
}

func (m memoryClient) Delete(_ context.Context, name string, options metav1.DeleteOptions, _ ...string) error {
	return m.cluster.call(name, func() error {
		object, err := m.cluster.find(name, *options.Preconditions.UID, *options.Preconditions.ResourceVersion)
		if err == nil {
			m.cluster.deleting(object)
			delete(m.cluster.objects, name)
		}
		return err
	})
}

// RoundTrip serves Inventories that are small enough to have no parts.
func (c *memoryCluster) RoundTrip(r *http.Request) (*http.Response, error) {
	var reply any
	err := c.call("", func() (err error) {
		reply, err = c.serveInventory(r)
		return err
	})
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	var refused *apierrors.StatusError
	if errors.As(err, &refused) {
		refused.ErrStatus.APIVersion, refused.ErrStatus.Kind = "v1", "Status"
		w.WriteHeader(int(refused.ErrStatus.Code))
		reply = refused.ErrStatus
	} else if err != nil {
		return nil, err
	}
	err = json.NewEncoder(w).Encode(reply)
	return w.Result(), err
}

func (c *memoryCluster) serveInventory(r *http.Request) (*sluicev1.Inventory, error) {
	name := path.Base(r.URL.Path)
	stored := c.inventories[name]
	switch {
	case stored == nil && r.Method != http.MethodPost:
		return nil, apierrors.NewNotFound(sluicev1.InventoryResource.GroupResource(), name)
	case r.Method == http.MethodGet:
		return stored, nil
	case r.Method == http.MethodDelete:
		delete(c.inventories, name)
		return stored, nil
	}
	sent := &sluicev1.Inventory{}
	if err := json.NewDecoder(r.Body).Decode(sent); err != nil {
		return nil, err
	}
	if old := c.inventories[sent.Name]; old != nil && old.ResourceVersion != sent.ResourceVersion {
		return nil, apierrors.NewConflict(sluicev1.InventoryResource.GroupResource(), sent.Name, errors.New("it has changed"))
	}
	sent.ResourceVersion = c.nextVersion()
	c.inventories[sent.Name] = sent
	return sent, nil
}
