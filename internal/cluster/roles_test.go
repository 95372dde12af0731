package cluster

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/rest/fake"
)

func TestRoles(t *testing.T) {
	bind := func(namespace, kind, role string, subject rbacv1.Subject) rbacv1.RoleBinding {
		return rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{subject}}
	}
	team := rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "team"}
	lists := map[string][]rbacv1.RoleBinding{
		"rolebindings": {
			bind("b", "Role", "elsewhere", team),
			bind("a", "Role", "own", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "robot"}),
			bind("b", "Role", "namesake", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "robot"}),
			bind("a", "Role", "user-named-team", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "team"}),
			bind("a", "ClusterRole", "edit", team),
			bind("a", "ClusterRole", "view", team),
			bind("b", "ClusterRole", "admin", team),
		},
		"clusterrolebindings": {bind("", "ClusterRole", "view", team)},
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(rbacv1.RoleBindingList{Items: lists[path.Base(r.URL.Path)]})
	}))
	defer api.Close()
	client, err := New(&rest.Config{Host: api.URL}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	user := authenticationv1.UserInfo{Username: "system:serviceaccount:a:robot", Groups: []string{"team"}}
	roles, clusterRoles, err := client.Roles(t.Context(), user, "a")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([][]string{{"a:own", "b:elsewhere"}, {"edit", "view"}}, [][]string{roles, clusterRoles}); diff != "" {
		t.Error(diff)
	}
}

func TestBindingsAreListedForOneRequestAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lists atomic.Int32
		answer := make(chan struct{})
		api := fake.CreateHTTPClient(func(*http.Request) (*http.Response, error) {
			lists.Add(1)
			<-answer
			return nil, errors.New("down")
		})
		client, err := rbacclient.NewForConfigAndClient(&rest.Config{QPS: -1}, api)
		if err != nil {
			t.Fatal(err)
		}
		b := newBindings(client)
		var burst sync.WaitGroup
		for range 10 {
			burst.Go(func() { _, _ = b.of(t.Context(), nil) })
		}
		if synctest.Wait(); lists.Load() != 1 {
			t.Errorf("%d lists are under way, want 1", lists.Load())
		}
		close(answer)
		burst.Wait()
	})
}
