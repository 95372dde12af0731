package apply

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// The beginnings of objects, for objectOf.
const (
	aClaim      = `apiVersion: v1, kind: PersistentVolumeClaim, `
	aDeployment = `apiVersion: apps/v1, kind: Deployment, `
	aJob        = `apiVersion: batch/v1, kind: Job, `
	aPod        = `apiVersion: v1, kind: Pod, `
	aRole       = `apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, `
	aService    = `apiVersion: v1, kind: Service, `
	aToken      = `apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, `
	anAccount   = `apiVersion: v1, kind: ServiceAccount, `

	controllers = "kube-controller-manager"
)

// managers holds the fields of each manager, which may end in /subresource.
type managers map[string]string

func objectOf(t *testing.T, fields string, written managers) *unstructured.Unstructured {
	t.Helper()
	toJSON := func(text string) []byte {
		data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
		if err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return data
	}
	object := new(unstructured.Unstructured)
	if err := utiljson.Unmarshal(toJSON(fields), &object.Object); err != nil {
		t.Fatal(err)
	}
	object.SetName("a")
	var entries []metav1.ManagedFieldsEntry
	for name, set := range written {
		entry := metav1.ManagedFieldsEntry{FieldsV1: new(metav1.FieldsV1)}
		entry.Manager, entry.Subresource, _ = strings.Cut(name, "/")
		entry.FieldsV1.SetRawBytes(toJSON(set))
		entries = append(entries, entry)
	}
	object.SetManagedFields(entries)
	return object
}

func TestAnOverwriteKeepsWhatKubernetesFilledIn(t *testing.T) {
	const replicas = `f:spec: {f:replicas: {}}`
	for name, c := range map[string]struct {
		kind, rendered, live string
		written              managers
		want                 string
	}{
		"a token stays, while a user's key and one no longer rendered go": {
			aToken, ``, `data: {token: t, theirs: x, old: x}`,
			managers{controllers: `f:data: {.: {}, f:token: {}}`, "kubectl-edit": `f:data: {f:theirs: {}}`, updateManager: `f:data: {f:old: {}}`},
			`data: {token: t}`,
		},
		"a token that a user replaced goes": {
			aToken, ``, `data: {token: x}`, managers{controllers: `f:data: {}`, "kubectl-edit": `f:data: {f:token: {}}`}, ``,
		},
		"a key that was applied as stringData goes": {aToken, ``, `data: {a: x}`, managers{"kubectl": `f:stringData: {f:a: {}}`}, ``},
		"aggregated rules stay": {
			aRole, `aggregationRule: {}`, `aggregationRule: {}, rules: [{verbs: [get]}]`, nil, `aggregationRule: {}, rules: [{verbs: [get]}]`,
		},
		"aggregated rules go with their aggregationRule": {
			aRole, ``, `aggregationRule: {}, rules: [{verbs: [get]}]`, managers{"clusterrole-aggregation-controller": `f:rules: {}`}, ``,
		},
		"a claim keeps its volume and default class": {
			aClaim, `spec: {volumeMode: Block}`, `spec: {volumeMode: Block, volumeName: pv, storageClassName: fast}, status: {phase: Bound}`,
			managers{controllers: `f:spec: {f:volumeName: {}}`, updateManager: `f:spec: {f:volumeMode: {}}`},
			`spec: {volumeMode: Block, volumeName: pv, storageClassName: fast}`,
		},
		"without managedFields only assigned fields stay": {
			aClaim, `spec: {}`, `metadata: {labels: {theirs: x}}, spec: {volumeName: pv}`, nil, `spec: {volumeName: pv}`,
		},
		"a Service keeps its address and node ports, but not a user's port or selector": {
			aService, `spec: {selector: {app: a}, ports: [{port: 53}, {port: 53, protocol: UDP}]}`,
			`spec: {clusterIP: 10.0.0.1, selector: {app: a, theirs: x}, ports: [{port: 53, protocol: UDP, nodePort: 2}, {port: 53, protocol: TCP, nodePort: 1}, {port: 9, protocol: TCP, nodePort: 3}]}`,
			managers{
				updateManager:  `f:spec: {f:ports: {'k:{"port":53,"protocol":"TCP"}': {.: {}, f:port: {}, f:protocol: {}}, 'k:{"port":53,"protocol":"UDP"}': {.: {}, f:port: {}, f:protocol: {}}}}`,
				"kubectl-edit": `f:spec: {f:selector: {}, f:ports: {'k:{"port":9,"protocol":"TCP"}': {.: {}, f:port: {}}}}`,
			},
			`spec: {clusterIP: 10.0.0.1, selector: {app: a}, ports: [{port: 53, nodePort: 1}, {port: 53, protocol: UDP, nodePort: 2}]}`,
		},
		"a Job keeps its selector and its Pods' labels": {
			aJob, `spec: {template: {metadata: {labels: {app: a}}}}`,
			`spec: {selector: {matchLabels: {uid: u}}, template: {metadata: {labels: {app: a, uid: u}}}}`,
			managers{applyManager: `f:spec: {f:template: {f:metadata: {f:labels: {f:app: {}}}}}`},
			`spec: {selector: {matchLabels: {uid: u}}, template: {metadata: {labels: {app: a, uid: u}}}}`,
		},
		"a Pod keeps its node, its token's volume and its default limits": {
			aPod, `spec: {volumes: [{name: own}], containers: [{name: c, image: new}]}`,
			`spec: {nodeName: node, volumes: [{name: own}, {name: token}], containers: [{name: c, image: old, resources: {limits: {cpu: "1"}}}]}`,
			managers{updateManager: `f:spec: {f:volumes: {'k:{"name":"own"}': {}}, f:containers: {'k:{"name":"c"}': {.: {}, f:image: {}, f:resources: {}}}}`},
			`spec: {nodeName: node, volumes: [{name: own}, {name: token}], containers: [{name: c, image: new, resources: {limits: {cpu: "1"}}}]}`,
		},
		"a ServiceAccount keeps its token, but not a user's Secret": {
			anAccount, ``, `secrets: [{name: theirs}, {name: a-token-x}]`,
			managers{controllers: `f:secrets: {.: {}, 'k:{"name":"a-token-x"}': {}}`, "kubectl-edit": `f:secrets: {'k:{"name":"theirs"}': {}}`},
			`secrets: [{name: a-token-x}]`,
		},
		"a controller's finalizer stays, and a user's goes": {
			aPod, ``, `metadata: {finalizers: [theirs, tracking]}`,
			managers{controllers: `f:metadata: {f:finalizers: {'v:"tracking"': {}}}`, "kubectl-edit": `f:metadata: {f:finalizers: {'v:"theirs"': {}}}`},
			`metadata: {finalizers: [tracking]}`,
		},
		"an autoscaler's replicas stay": {aDeployment, `spec: {}`, `spec: {replicas: 5}`, managers{"keda/scale": replicas}, `spec: {replicas: 5}`},
		"a user's replicas go":          {aDeployment, `spec: {}`, `spec: {replicas: 5}`, managers{"kubectl/scale": replicas}, `spec: {}`},
		"rendered replicas win": {
			aDeployment, `spec: {replicas: 2}`, `spec: {replicas: 5}`, managers{controllers + "/scale": replicas}, `spec: {replicas: 2}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			object := objectOf(t, c.kind+c.rendered, nil)
			keepFilledIn(object, objectOf(t, c.kind+c.live, c.written))
			if diff := cmp.Diff(objectOf(t, c.kind+c.want, nil), object); diff != "" {
				t.Errorf("the replacement (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheDigestOverlooksOnlyWhatKubernetesFilledIn(t *testing.T) {
	const token = `f:data: {.: {}, f:token: {}}`
	for name, c := range map[string]struct {
		rendered, live string
		written        managers
		drifted        bool
	}{
		"a token":                       {``, `data: {token: t}`, managers{controllers: token}, false},
		"a user's token":                {``, `data: {token: t}`, managers{"kubectl-edit": token}, true},
		"a user's key beside the token": {``, `data: {token: t, a: x}`, managers{controllers: token, "kubectl-edit": `f:data: {f:a: {}}`}, true},
		"an autoscaler's field":         {``, `data: {token: t}`, managers{"keda/scale": token}, false},
		"a user's key in its place":     {``, `data: {a: x}`, managers{controllers: `f:data: {}`, "kubectl-edit": `f:data: {f:a: {}}`}, true},
		"a change to what is rendered":  {`data: {token: own}`, `data: {token: t}`, managers{controllers: token}, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := Desired{Object: objectOf(t, aToken+c.rendered, nil)}
			if drifted := digest(d, d.Object) != digest(d, objectOf(t, aToken+c.live, c.written)); drifted != c.drifted {
				t.Errorf("drifted = %t, want %t", drifted, c.drifted)
			}
		})
	}
}

func TestWhatIsLeftToKubernetes(t *testing.T) {
	const (
		service = `spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 80, nodePort: 30000}]}`
		job     = `selector: {matchLabels: {controller-uid: u}}, template: {metadata: {labels: {app: a, controller-uid: u}}}`
	)
	for name, c := range map[string]struct {
		// source is the namespace of the original, if there is one.
		source, kind, rendered, want string
	}{
		"rendered rules of an aggregated role": {"", aRole, `aggregationRule: {}, rules: []`, `aggregationRule: {}`},
		"not the rules of another role":        {"", aRole, `rules: []`, `rules: []`},
		"an empty volumeName":                  {"", aClaim, `spec: {volumeName: "", storageClassName: ""}`, `spec: {storageClassName: ""}`},
		"not an address that the rule chose":   {"", aService, service, service},
		"not that of its own source":           {"here", aService, service, service},
		"a source's address and node ports":    {"there", aService, service, `spec: {ports: [{port: 80}]}`},
		"not that a source is headless":        {"there", aService, `spec: {clusterIP: None}`, `spec: {clusterIP: None}`},
		"a source's binding": {
			"there", aClaim, `metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: pv, storageClassName: fast}`,
			`spec: {storageClassName: fast}`,
		},
		"a source's token": {
			"there", aToken, `metadata: {annotations: {kubernetes.io/service-account.uid: u}}, data: {token: t, own: x}`, `data: {own: x}`,
		},
		"a source's reference to its token": {"there", anAccount, `secrets: [{name: a-token-x}, {name: own}]`, `secrets: [{name: own}]`},
		"a source's selector":               {"there", aJob, `spec: {` + job + `}`, `spec: {template: {metadata: {labels: {app: a}}}}`},
		"not a manual selector":             {"there", aJob, `spec: {manualSelector: true, ` + job + `}`, `spec: {manualSelector: true, ` + job + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			d := Desired{Object: objectOf(t, c.kind+c.rendered, nil)}
			d.Entry.Namespace, d.Entry.Name = "here", "a"
			if c.source != "" {
				d.Entry.Source = &sluicev1.ObjectReference{Namespace: c.source, Name: "a"}
			}
			leaveToKubernetes(d)
			if diff := cmp.Diff(objectOf(t, c.kind+c.want, nil), d.Object); diff != "" {
				t.Errorf("the object (-want +got):\n%s", diff)
			}
		})
	}
}
