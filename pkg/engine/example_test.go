package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func fromYAML(text string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		log.Fatal(err)
	}
	return &object
}

// A policy is compiled once, and then judges any number of requests.
func Example() {
	e := engine.New(nil, engine.Options{})
	program, err := e.Compile(fromYAML(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: need-owner}
spec:
  rules:
    - name: owner-label
      match: {any: [{resources: {kinds: [Namespace]}}]}
      validate:
        failureAction: Enforce
        message: Name an owner.
        pattern: {metadata: {labels: {owner: "?*"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	set := engine.NewSet(program)

	for _, text := range []string{
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {owner: ada}}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: scratch}}`,
	} {
		request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: fromYAML(text)})
		if err != nil {
			log.Fatal(err)
		}
		response, err := e.Validate(context.Background(), set, request)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(request.Ref(), "denied:", response.Denied())
		for _, result := range response.Results {
			fmt.Printf("  %s: %s\n", result.Status, result.Message)
		}
	}
	// Output:
	// Namespace shop denied: false
	//   pass: validation rule 'owner-label' passed.
	// Namespace scratch denied: true
	//   fail: validation error: Name an owner. rule owner-label failed at path /metadata/labels/
}

func ExampleEngine_Mutate() {
	e := engine.New(nil, engine.Options{})
	program, err := e.Compile(fromYAML(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: default-team}
spec:
  rules:
    - name: team-label
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels:
              +(team): "{{ request.namespace }}"`))
	if err != nil {
		log.Fatal(err)
	}
	request, err := engine.NewRequest(engine.Input{
		Operation: admissionv1.Create,
		Object:    fromYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: shop}}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	response, err := e.Mutate(context.Background(), engine.NewSet(program), request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(response.Patch))
	fmt.Println(response.Mutated.Object().GetLabels())
	// Output:
	// [{"op":"add","path":"/metadata/labels","value":{"team":"shop"}}]
	// map[team:shop]
}

// The CEL kinds match by resource, so without a cluster the request names it.
func ExampleEngine_Validate_cel() {
	e := engine.New(nil, engine.Options{})
	program, err := e.Compile(fromYAML(`
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: limit-replicas}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  validations:
    - expression: object.spec.replicas <= 5
      messageExpression: "'%d replicas are more than 5'.format([object.spec.replicas])"`))
	if err != nil {
		log.Fatal(err)
	}
	request, err := engine.NewRequest(engine.Input{
		Operation: admissionv1.Create,
		Resource:  schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
		Object:    fromYAML(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: shop}, spec: {replicas: 8}}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	response, err := e.Validate(context.Background(), engine.NewSet(program), request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Denial)
	// Output: Policy limit-replicas failed: 8 replicas are more than 5
}

func ExampleEngine_Compile_invalid() {
	_, err := engine.New(nil, engine.Options{}).Compile(fromYAML(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: need-owner}
spec:
  rules:
    - name: owner-label
      match: {any: [{resources: {kinds: [Namespace]}}]}
      validate:
        failureActon: Enforce
        pattern: {metadata: {labels: {owner: "?*"}}}`))
	if invalid, ok := errors.AsType[*engine.InvalidError](err); ok {
		for _, fault := range invalid.Errors {
			fmt.Printf("%s: %s\n", fault.Field, fault.Detail)
		}
	}
	// Output: spec.rules[0].validate.failureActon: unknown field, did you mean "failureAction"?
}

// productionOnly is a cluster that answers one kind of read.
type productionOnly struct{ engine.NoCluster }

func (productionOnly) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": "production"}}}, nil
}

// A read that the cluster refuses is an error of the rule, never "no match".
func ExampleNoCluster() {
	policy := fromYAML(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: freeze}
spec:
  rules:
    - name: production
      match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: production}}}}]}
      validate: {message: Production is frozen., deny: {}}`)
	request, err := engine.NewRequest(engine.Input{
		Operation: admissionv1.Create,
		Object:    fromYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: shop}}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, cluster := range []engine.Cluster{nil, productionOnly{}} {
		e := engine.New(cluster, engine.Options{})
		program, err := e.Compile(policy)
		if err != nil {
			log.Fatal(err)
		}
		response, err := e.Validate(context.Background(), engine.NewSet(program), request)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", response.Results[0].Status, response.Results[0].Message)
	}
	// Output:
	// error: failed to get namespace shop: refused: this needs a cluster
	// fail: Production is frozen.
}
