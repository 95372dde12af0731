package drift

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/work/hint"
)

// feed keeps a watch current. It is the store of its own reflector, so that no
// metadata outlives the event that brought it.
type feed struct {
	*Watcher
	state *watchState
}

var _ cache.TransformingStore = (*feed)(nil)

// run tries for as long as ctx lasts, since a kind or a right can come back.
func (f *feed) run(ctx context.Context) {
	s := f.state.scope
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", s.kind.String(), "namespace", s.namespace, "name", s.name)
	for failures, reported := 0, ""; ; failures++ {
		start := time.Now()
		err := f.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(start) > f.options.Backoff.Max {
			failures, reported = 0, ""
		}
		if err != nil && err.Error() != reported {
			reported = err.Error()
			log.Info("Cannot watch for drift, and will keep trying", "reason", reported)
		}
		f.with(func(x *index) {
			if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
				f.state.listed = false
			}
			f.state.failed = true
			x.access(f.state, f.state.denied || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err))
		})
		notify.Pause(ctx, f.options.Backoff.Jittered(failures))
	}
}

// follow lists and watches until that breaks off.
func (f *feed) follow(ctx context.Context) error {
	s, api := f.state.scope, "v1"
	if s.kind.Group != "" {
		api = s.kind.Group + "/" // whichever version is preferred now
	}
	resource, err := f.cluster.ResourceFor(ctx, api, s.kind.Kind)
	if err != nil {
		return err
	}
	f.with(func(*index) { f.state.resource = resource })
	if !resource.Namespaced {
		s.namespace = ""
	}
	source := cluster.ListWatch(f.cluster.Metadata().Resource(resource.Resource).Namespace(s.namespace), s.narrow)
	open := source.WatchFuncWithContext
	source.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
		events, err := open(ctx, options)
		if err == nil {
			f.with(func(x *index) { x.access(f.state, false) })
		}
		return events, err
	}
	source = cluster.TransformPages(source, f.Transformer())
	return cache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{}, f, cache.ReflectorOptions{Name: s.kind.String()}).ListAndWatchWithContext(ctx)
}

func (s scope) narrow(options *metav1.ListOptions) {
	if options.LabelSelector = s.selector; s.generated {
		options.LabelSelector = hint.GeneratedLabel
	}
	if s.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, s.name).String()
	}
}

// sighting is an object reduced to its name and fingerprint. The rest is dropped on
// arrival, because annotations can hold a Secret's data.
type sighting struct {
	name        types.NamespacedName
	fingerprint fingerprint
}

// GetObjectMeta names the object, for the store in which a reflector gathers its first list.
func (s *sighting) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.name.Namespace, Name: s.name.Name, ResourceVersion: s.fingerprint.version}
}

// GetObjectKind implements runtime.Object.
func (*sighting) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. What never changes needs no copy.
func (s *sighting) DeepCopyObject() runtime.Object { return s }

func sight(object any) *sighting {
	if s, ok := object.(*sighting); ok {
		return s
	}
	m := object.(*metav1.PartialObjectMetadata) // the reflector checks the type
	return &sighting{nameOf(m), fingerprintOf(m)}
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (f *feed) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return sight(object), nil }
}

func (f *feed) Add(object any) error { return f.Update(object) }

func (f *feed) Update(object any) error {
	s := sight(object)
	f.with(func(x *index) { x.observe(f.state, s.name, s.fingerprint, true) })
	return nil
}

func (f *feed) Delete(object any) error {
	s := sight(object)
	f.with(func(x *index) { x.remove(f.state, s.name, s.fingerprint.version) })
	return nil
}

func (f *feed) Replace(objects []any, version string) error {
	fingerprints := make(map[types.NamespacedName]fingerprint, len(objects))
	for _, object := range objects {
		s := sight(object)
		fingerprints[s.name] = s.fingerprint
	}
	f.with(func(x *index) { x.replace(f.state, fingerprints, version) })
	return nil
}

func (f *feed) Resync() error { return nil }
