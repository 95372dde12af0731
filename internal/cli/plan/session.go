package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/registry"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/engine"
)

// Installation names Sluice's namespace, Deployment and ServiceAccount.
const Installation = "sluice"

// Options say how Sluice is installed.
type Options struct {
	namespace string
	workers   int

	// settings are the webhook's flags that decide what rules do.
	settings                               *pflag.FlagSet
	exceptionNamespace, registry, username string
	filter                                 filter.Options
	images                                 registry.Options
	webhooks                               webhookconfig.Options
	asSluice                               bool
}

// AddFlags declares the flags that reading inventories needs.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.images = registry.CommandLineOptions()
	flags.StringVar(&o.namespace, "sluice-namespace", Installation, "Namespace that Sluice is installed in.")
	flags.IntVar(&o.workers, "workers", 8, "Triggers or inventories that are worked on at once.")
}

// AddSettings declares the flags that evaluating rules needs too.
func (o *Options) AddSettings(flags *pflag.FlagSet) {
	const fromDeployment = " Unless given, it is read from Sluice's Deployment."
	filters := pflag.NewFlagSet("filters", pflag.ContinueOnError)
	o.filter.AddFlags(filters)
	o.settings = pflag.NewFlagSet("settings", pflag.ContinueOnError)
	o.settings.StringVar(&o.filter.Resources, "resource-filters", o.filter.Resources, "Resources exempt from all policies."+fromDeployment)
	o.settings.Lookup("resource-filters").DefValue = "" // too long for the help
	o.settings.StringVar(&o.filter.ExtraResources, "extra-resource-filters", "", "Filters that add to --resource-filters."+fromDeployment)
	o.settings.StringVar(&o.exceptionNamespace, "exception-namespace", "", "Namespace whose PolicyExceptions are honoured: * for all, empty for none."+fromDeployment)
	o.settings.StringVar(&o.registry, "default-registry", engine.DefaultRegistry, "Registry of the image references that name none."+fromDeployment)
	o.settings.StringVar(&o.username, "sluice-username", "", "User whose rights policies are checked against."+fromDeployment)
	o.settings.StringSliceVar(&o.images.Login.Secrets, "registry-secrets", nil, "Pull Secrets that every cluster-wide policy may use."+fromDeployment)
	o.settings.StringVar(&o.images.TUFMirror, "tuf-mirror", "", "URL of the TUF repository that Sigstore's trusted root comes from."+fromDeployment)
	flags.AddFlagSet(o.settings)
	// The Deployment's value is a path in its own container, so it is not inherited.
	flags.StringVar(&o.images.TUFRootFile, "tuf-root-file", "", "File with the first root.json of a private --tuf-mirror.")
}

func (o *Options) validate() error {
	switch {
	case len(validation.IsDNS1123Label(o.namespace)) > 0:
		return fmt.Errorf("--sluice-namespace must be a namespace's name, not %q", o.namespace)
	case o.workers < 1:
		return errors.New("--workers must be at least 1")
	case o.exceptionNamespace != "" && o.exceptionNamespace != load.AllNamespaces && len(validation.IsDNS1123Label(o.exceptionNamespace)) > 0:
		return fmt.Errorf("--exception-namespace must be one namespace, * or empty, not %q", o.exceptionNamespace)
	}
	return nil
}

// inherit takes the settings that the user did not give from the webhook's arguments.
func (o *Options) inherit(args []string) error {
	unset := pflag.NewFlagSet("sluice-webhook", pflag.ContinueOnError)
	unset.ParseErrorsAllowlist.UnknownFlags = true
	unset.SetOutput(io.Discard)
	o.settings.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			unset.AddFlag(flag)
		}
	})
	return unset.Parse(args)
}

// Session is a connection to a cluster that Sluice serves.
type Session struct {
	// Progress, if set, is told how many objects a task has dealt with. Calls do not overlap.
	Progress func(task string, done int)
	// Warnings are about the installation.
	Warnings []string

	options    Options
	client     *cluster.Client
	images     *registry.Client
	engine     *engine.Engine
	loader     load.Loader
	filter     *filter.Filter
	inspector  *Inspector
	exceptions []*engine.Exception

	// rules is the client that rules read and write with. usersRights says that it
	// was to have Sluice's rights, and has only the user's.
	rules       *cluster.Client
	usersRights bool
}

// Connect reads the settings and exceptions in force, if AddSettings was called.
func Connect(ctx context.Context, config *rest.Config, options *Options) (*Session, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	client, err := cluster.New(config, cluster.Options{})
	if err != nil {
		return nil, err
	}
	if _, err := client.Catalog(ctx); err != nil {
		return nil, fmt.Errorf("read the kinds that the cluster serves: %w", err)
	}
	s := &Session{client: client}
	if options.settings != nil {
		if err := s.readDeployment(ctx, options); err != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the webhook's settings are taken from flags alone: %v", err))
		}
	}
	s.options = *options
	if s.filter, err = filter.New(client, options.namespace, options.filter); err != nil {
		return nil, err
	}
	s.options.images.Login.Cluster = client.Typed().CoreV1()
	s.options.images.Login.Namespace = options.namespace
	if s.images, err = registry.New(s.options.images); err != nil {
		return nil, err
	}
	if s.rules, err = s.rulesClient(ctx, config); err != nil {
		return nil, err
	}
	reads := secretTrackingCluster{s.rules}
	s.engine = engine.New(reads, engine.Options{
		Username: options.username, CleanupUsername: cleanup.Username(options.namespace),
		Exempt: s.filter.ExemptsObject, Registry: options.registry, Images: s.images,
	})
	s.loader = load.Loader{Compiler: s.engine, ExceptionNamespace: load.ExceptionNamespace(options.exceptionNamespace)}
	if s.inspector, err = NewInspector(config, options.namespace, s.engine, reads); err != nil {
		return nil, err
	}
	return s, s.readExceptions(ctx)
}

// Close ends the session's requests to registries.
func (s *Session) Close() { s.images.Close() }

func (s *Session) readDeployment(ctx context.Context, o *Options) error {
	account := Installation
	defer func() { o.username = cmp.Or(o.username, "system:serviceaccount:"+o.namespace+":"+account) }()
	deployment, err := s.client.Typed().AppsV1().Deployments(o.namespace).Get(ctx, Installation, metav1.GetOptions{})
	if err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	account = cmp.Or(pod.ServiceAccountName, account)
	return o.inherit(pod.Containers[0].Args) // the API server requires a container
}

func (s *Session) readExceptions(ctx context.Context) error {
	namespace, ok := s.loader.ExceptionNamespace.ListIn()
	if !ok {
		return nil
	}
	for _, kind := range kinds.Exceptions() {
		objects, err := s.client.List(ctx, engine.Ref{APIVersion: kind.APIVersion(), Kind: kind.Name, Namespace: namespace}, nil)
		if err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		}
		for _, object := range objects {
			exception, err := s.loader.Exception(&object)
			if err != nil {
				s.Warnings = append(s.Warnings, fmt.Sprintf("%s %s/%s excepts nothing: %v", kind.Name, object.GetNamespace(), object.GetName(), err))
				continue
			}
			s.exceptions = append(s.exceptions, exception)
		}
	}
	return nil
}

func (s *Session) progress(task string, done int) {
	if s.Progress != nil {
		s.Progress(task, done)
	}
}

// inParallel works on several items at once, and passes each result to collect, one
// at a time. It returns the errors of items.
func inParallel[Item, Result any](s *Session, task string, items iter.Seq2[Item, error], work func(Item) Result, collect func(Result)) (errs []error) {
	results := make(chan Result)
	go func() {
		defer close(results)
		var workers errgroup.Group
		workers.SetLimit(s.options.workers)
		for item, err := range items {
			if err != nil {
				errs = append(errs, err)
				continue
			}
			workers.Go(func() error {
				results <- work(item)
				return nil
			})
		}
		_ = workers.Wait() // none fails
	}()
	done := 0
	for result := range results {
		collect(result)
		done++
		s.progress(task, done)
	}
	return errs
}
