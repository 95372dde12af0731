package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"serve":                      `unexpected argument "serve"`,
		"--max-body-bytes=-1":        "--max-body-bytes must not be negative",
		"--max-connections=0":        "--max-connections must be positive",
		"--max-expression-depth=513": "--max-expression-bytes and --max-expression-depth cannot be raised",
		"--event-qps=NaN":            "--event-qps must be a number",
		"--drain-timeout=-1s":        "--drain-timeout must not be negative",
		"--namespace=*":              `--namespace "*": `,
		"--log-level=loud":           `--log-level must be error, info, debug or 0 to 7, not "loud"`,
		"--log-level=8":              `--log-level must be error, info, debug or 0 to 7, not "8"`,
		"--log-format=xml":           `--log-format must be json or text, not "xml"`,
		"--no-such-flag=anything":    "unknown flag: --no-such-flag",
	} {
		o, err := parseFlags([]string{args})
		if err == nil {
			_, err = newLogger(&strings.Builder{}, o.log)
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestSharedFlagsReachEveryPart(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "policy")
	o, err := parseFlags(strings.Fields("--kubeconfig=k --listen=:1 --webhook-url=https://host --kyverno-names --exception-namespace=* --omit-events="))
	if err != nil {
		t.Fatal(err)
	}
	for _, namespace := range []string{o.background.Namespace, o.certs.Namespace, o.dispatch.Namespace, o.replica.Namespace, o.webhooks.Namespace} {
		if namespace != "policy" {
			t.Errorf("a part has the namespace %q", namespace)
		}
	}
	if o.certs.WebhookURL != "https://host" || o.certs.Service != "sluice" || o.replica.Listen != ":1" || !o.events.KyvernoNames || !o.webhooks.KyvernoNames {
		t.Errorf("got %+v", o)
	}
}

func TestNoAmbientCluster(t *testing.T) {
	dir := t.TempDir()
	ambient, empty := filepath.Join(dir, "ambient"), filepath.Join(dir, "empty")
	const kubeconfig = `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "https://a.invalid"}}]}`
	if err := errors.Join(os.WriteFile(ambient, []byte(kubeconfig), 0o600), os.WriteFile(empty, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", ambient)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, path := range []string{"", empty, filepath.Join(dir, "missing")} {
		if config, err := restConfig(connectOptions{kubeconfig: path}); err == nil {
			t.Errorf("--kubeconfig=%q chose %s", path, config.Host)
		}
	}
	if _, err := restConfig(connectOptions{kubeconfig: ambient}); err != nil {
		t.Error(err)
	}
}

func TestAFailedPartStopsStagesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan string, 3)
		slow := func(name string, takes time.Duration) part {
			return part{name, func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(takes)
				stopped <- name
				return ctx.Err()
			}}
		}
		broken := part{"broken", func(context.Context) error { return errors.New("no port") }}
		err := runStages(t.Context(), []part{slow("a", time.Hour)}, []part{slow("b", time.Minute)}, []part{slow("c", 0), broken})
		if order := <-stopped + <-stopped + <-stopped; order != "abc" || err == nil || err.Error() != "broken: no port" {
			t.Errorf("stopped in the order %s, with %v", order, err)
		}
	})
}

func TestUnknownRoute(t *testing.T) {
	loaded := policycache.NewSnapshot(policycache.Entry{Key: engine.Key{Kind: "ClusterPolicy", Name: "a"}, UID: "1", Generation: 2})
	for name, test := range map[string]struct {
		stored  metav1.ObjectMeta
		listErr error
		gone    bool
	}{
		"nothing is left to load": {stored: metav1.ObjectMeta{Name: "a", UID: "1", Generation: 2}, gone: true},
		"a policy is new":         {stored: metav1.ObjectMeta{Name: "b", UID: "2", Generation: 1}},
		"a policy was edited":     {stored: metav1.ObjectMeta{Name: "a", UID: "1", Generation: 3}},
		"a policy was replaced":   {stored: metav1.ObjectMeta{Name: "a", UID: "2", Generation: 1}},
		"the list fails":          {listErr: errors.New("refused")},
	} {
		client := metadatafake.NewSimpleMetadataClient(runtime.NewScheme())
		client.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if test.listErr != nil {
				return true, nil, test.listErr
			}
			list := &metav1.List{}
			if action.GetResource().Resource == "clusterpolicies" {
				list.Items = []runtime.RawExtension{{Object: &metav1.PartialObjectMetadata{ObjectMeta: test.stored}}}
			}
			return true, list, nil
		})
		r := newRoutes(func() *policycache.Snapshot { return loaded }, client)
		if set, err := r.Route(t.Context(), "/validate/fail/other"); (set != nil) != test.gone || (err == nil) != test.gone {
			t.Errorf("%s: got %v, %v", name, set, err)
		}
	}
}
