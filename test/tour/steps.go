package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/test/localcluster"
)

// namespace is one that the examples match.
const namespace = "sluice-tour"

type tour struct {
	*localcluster.Cluster
	created []*unstructured.Unstructured
}

func (t *tour) run(ctx context.Context) error {
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"The policies in examples/ become Ready", t.loadExamples},
		{"A new Namespace is given its NetworkPolicy", t.generate},
		{"A Pod with a latest tag is denied", t.deny},
		{"A new release changes an existing ConfigMap", t.mutateExisting},
		{"Each policy's status counts what it did (written every 10 s)", t.counts},
	} {
		fmt.Printf("\n%d. %s\n\n", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	return nil
}

func (t *tour) loadExamples(ctx context.Context) error {
	files, err := filepath.Glob("examples/*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := t.create(ctx, string(manifest)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	for _, obj := range t.created {
		if kind := obj.GetKind(); kind != "ClusterPolicy" && kind != "Policy" {
			continue
		}
		if err := t.AwaitReady(ctx, obj.GetNamespace(), obj.GetName()); err != nil {
			return err
		}
		show(obj.GetName() + " is Ready")
	}
	return nil
}

func (t *tour) generate(ctx context.Context) error {
	if err := t.create(ctx, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace+`}}`); err != nil {
		return err
	}
	err := localcluster.Await(ctx, func(ctx context.Context) error {
		_, err := t.Client.NetworkingV1().NetworkPolicies(namespace).Get(ctx, "same-namespace-only", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return t.kubectl(ctx, "get", "networkpolicies", "-n", namespace)
}

func (t *tour) deny(ctx context.Context) error {
	// A full cluster refuses Pods until it has made the default ServiceAccount.
	var answer error
	err := localcluster.Await(ctx, func(ctx context.Context) error {
		answer = t.create(ctx, `
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: `+namespace+`}
spec: {containers: [{name: web, image: "example.com/web:latest"}]}`)
		if apierrors.IsForbidden(answer) && strings.Contains(answer.Error(), "service account") {
			return answer
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case answer == nil:
		return errors.New("the Pod was admitted")
	case !strings.Contains(answer.Error(), "pinned-image"):
		return fmt.Errorf("the Pod was refused, but not by the policy: %w", answer)
	}
	show(answer.Error())
	return nil
}

func (t *tour) mutateExisting(ctx context.Context) error {
	const annotation, version = "example.com/release", "v2.4.0"
	err := t.create(ctx, fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: %[1]s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: release, namespace: %[1]s}
data: {version: %[2]s}`, namespace, version))
	if err != nil {
		return err
	}
	show("Created ConfigMap settings, then ConfigMap release with version " + version + ".")
	return localcluster.Await(ctx, func(ctx context.Context) error {
		settings, err := t.Client.CoreV1().ConfigMaps(namespace).Get(ctx, "settings", metav1.GetOptions{})
		if err != nil {
			return err
		}
		if got := settings.Annotations[annotation]; got != version {
			return fmt.Errorf("annotation %s of ConfigMap settings is %q, want %q", annotation, got, version)
		}
		show(fmt.Sprintf("settings now has the annotation %s: %s", annotation, settings.Annotations[annotation]))
		return nil
	})
}

func (t *tour) counts(ctx context.Context) error {
	err := localcluster.Await(ctx, func(ctx context.Context) error {
		denier, err1 := t.Policy(ctx, "", "deny-latest-tag")
		generator, err2 := t.Policy(ctx, "", "isolate-namespace")
		mutator, err3 := t.Policy(ctx, "", "record-release")
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		got := [...]int64{denier.Status.ResourcesBlockedCount, generator.Status.ResourcesGeneratedCount, mutator.Status.ResourcesMutatedCount}
		if got != [...]int64{1, 1, 1} {
			return fmt.Errorf("status counts %d blocked, %d generated and %d mutated, want 1 of each", got[0], got[1], got[2])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.kubectl(ctx, "get", "cpol")
}

// create creates a manifest's objects. It never takes over one that exists, so
// undo deletes only what the tour made.
func (t *tour) create(ctx context.Context, manifest string) error {
	objects, err := localcluster.Decode(manifest)
	if err != nil {
		return err
	}
	for _, obj := range objects {
		resource, err := t.Resource(obj.GroupVersionKind(), obj.GetNamespace())
		if err != nil {
			return err
		}
		if _, err := resource.Create(ctx, obj, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}); err != nil {
			return err
		}
		t.created = append(t.created, obj)
	}
	return nil
}

// undo deletes what the tour created. It retries, since the API server takes a
// moment to notice that the webhook is gone.
func (t *tour) undo(ctx context.Context) error {
	var errs []error
	for _, obj := range slices.Backward(t.created) {
		errs = append(errs, localcluster.Await(ctx, func(ctx context.Context) error {
			if err := t.Delete(ctx, obj); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		}))
	}
	return errors.Join(errs...)
}

// kubectl shows a command and its output.
func (t *tour) kubectl(ctx context.Context, args ...string) error {
	out, err := t.Kubectl(ctx, args...)
	if err != nil {
		return err
	}
	show("$ kubectl " + strings.Join(args, " ") + "\n" + out)
	return nil
}

// show prints text, indented under its step.
func show(text string) {
	fmt.Println("   " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n   "))
}
