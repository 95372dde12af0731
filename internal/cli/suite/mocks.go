package suite

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// apiResponse is an entry of apiCallResponses.
type apiResponse struct {
	URL      string `json:"url"`
	URLPath  string `json:"urlPath"`
	Method   string `json:"method"`
	Response struct {
		StatusCode int `json:"statusCode"`
		Body       any `json:"body"`
	} `json:"response"`
}

func (r *apiResponse) check(path *field.Path) (problems field.ErrorList) {
	if r.URL == "" && r.URLPath == "" {
		problems = append(problems, field.Required(path, "one of url and urlPath is needed"))
	}
	if methods := []string{http.MethodGet, http.MethodPost}; r.Method != "" && !slices.Contains(methods, strings.ToUpper(r.Method)) {
		problems = append(problems, field.NotSupported(path.Child("method"), r.Method, methods))
	}
	if code := r.Response.StatusCode; code != 0 && (code < 100 || code > 599) {
		problems = append(problems, field.Invalid(path.Child("response", "statusCode"), code, "not an HTTP status"))
	}
	return problems
}

// globalEntry stands for a GlobalContextEntry.
type globalEntry struct {
	Name          string           `json:"name"`
	Data          any              `json:"data"`
	Resources     []map[string]any `json:"resources"`
	ResourceFiles []string         `json:"resourceFiles"`
	FieldPath     string           `json:"fieldPath"`
	Projections   []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"projections"`
}

func (g *globalEntry) check(path *field.Path) (problems field.ErrorList) {
	if g.Name == "" {
		problems = append(problems, field.Required(path.Child("name"), ""))
	}
	sources := slices.DeleteFunc([]bool{g.Data != nil, g.Resources != nil, g.ResourceFiles != nil}, func(set bool) bool { return !set })
	if len(sources) != 1 {
		problems = append(problems, field.Invalid(path, g.Name, "exactly one of data, resources and resourceFiles is needed"))
	}
	return problems
}

// mock fills the cluster with what the test says that policies can look up. It
// returns the sources of context entries that now have something to read.
func (r *run) mock() (live []string, err error) {
	spec := &r.test.spec
	for _, path := range spec.ClusterResources {
		if err := r.addClusterFile(path); err != nil {
			return nil, fmt.Errorf("clusterResources: %w", err)
		}
	}
	if len(spec.ClusterResources) > 0 {
		live = append(live, "configMap")
	}
	// A Context is for CEL policies, so context entries do not read it.
	if spec.Context != "" {
		if err := r.addClusterFile(spec.Context); err != nil {
			return nil, fmt.Errorf("context: %w", err)
		}
	}
	for _, mock := range spec.APICallResponses {
		r.cluster.Respond(offline.Response{
			Method: strings.ToUpper(mock.Method), URL: cmp.Or(mock.URL, mock.URLPath),
			Status: mock.Response.StatusCode, Body: mock.Response.Body,
		})
	}
	if len(spec.ClusterResources)+len(spec.APICallResponses) > 0 {
		live = append(live, "apiCall")
	}
	for i := range spec.GlobalEntries {
		if err := r.addGlobal(&spec.GlobalEntries[i]); err != nil {
			return nil, fmt.Errorf("globalContextEntries[%d]: %w", i, err)
		}
	}
	if len(spec.GlobalEntries) > 0 {
		live = append(live, "globalReference")
	}
	if r.Registry {
		live = append(live, "imageRegistry")
	}
	return live, nil
}

func (r *run) addClusterFile(path string) error {
	_, warnings, err := r.cluster.AddFile(r.test.resolve(path))
	r.note(warnings...)
	return err
}

func (r *run) addGlobal(entry *globalEntry) error {
	data := entry.Data
	if data == nil {
		list := []any{}
		for _, object := range entry.Resources {
			list = append(list, object)
		}
		objects, err := r.objects(entry.ResourceFiles...)
		if err != nil {
			return err
		}
		for _, object := range objects {
			list = append(list, object.Object)
		}
		data = list
	}
	if entry.FieldPath != "" {
		root, err := engine.NewData(data)
		if err == nil {
			root, err = root.Query(entry.FieldPath)
		}
		if err != nil {
			return fmt.Errorf("fieldPath: %w", err)
		}
		data = root.Any()
	}
	projections := map[string]string{}
	for _, projection := range entry.Projections {
		projections[projection.Name] = projection.Path
	}
	r.cluster.SetGlobal(entry.Name, data, projections)
	return nil
}
