package engine_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDecidedByTrigger(t *testing.T) {
	// What is rendered may read anything.
	const body = `context: [{name: settings, configMap: {name: s, namespace: shop}}, {name: alias, variable: {jmesPath: settings.data}}],
		generate: {synchronize: true, apiVersion: v1, kind: Secret, namespace: shop, name: a, data: {stringData: {a: "{{ alias }} {{ time_now() }}"}}}`
	classic := func(spec, rule string) string {
		return clusterPolicy(`background: false, ` + spec + ` rules: [{name: r, ` + rule + `, ` + body + `}]`)
	}
	matching := func(resources string) string {
		return classic("", `match: {any: [{resources: {kinds: [ConfigMap], `+resources+`}}]}`)
	}
	excluding := func(filter string) string { return classic("", onConfigMaps+`, exclude: {any: [{`+filter+`}]}`) }
	given := func(expression string) string {
		return classic("", onConfigMaps+`, preconditions: {all: [{key: a, operator: Equals, value: "{{ `+expression+` }}"}]}`)
	}
	const synchronized = `evaluation: {synchronize: {enabled: true}}, `
	generating := func(operations, spec string) string {
		return generatingPolicy(operations, spec, byExpression(`generator.Apply(namespaceObject.metadata.name, [`+secretNamed("a", "")+`])`))
	}
	constrained := func(constraints string) string {
		return strings.Replace(generating("CREATE, UPDATE", synchronized), "matchConstraints: {", "matchConstraints: {"+constraints+", ", 1)
	}
	when := func(expression string) string {
		return generating("CREATE, UPDATE", synchronized+fmt.Sprintf(`variables: [{name: v, expression: "time.now()"}], matchConditions: [{name: c, expression: %q}]`, expression))
	}
	for name, c := range map[string]struct {
		policy string
		want   bool
	}{
		"names and labels":          {matching(`names: [a], selector: {matchLabels: {a: b}}`), true},
		"CREATE and UPDATE":         {matching(`operations: [CREATE, UPDATE]`), true},
		"only CREATE":               {matching(`operations: [CREATE]`), false},
		"only DELETE":               {matching(`operations: [DELETE]`), false},
		"a namespaceSelector":       {matching(`namespaceSelector: {matchLabels: {a: b}}`), false},
		"a subresource":             {classic("", `match: {any: [{resources: {kinds: [Pod/exec]}}]}`), false},
		"excluded namespaces":       {excluding(`resources: {namespaces: [a]}`), true},
		"excluded deletions":        {excluding(`resources: {operations: [DELETE]}`), true},
		"excluded updates":          {excluding(`resources: {operations: [UPDATE]}`), false},
		"an excluded user":          {excluding(`subjects: [{kind: User, name: ann}]`), false},
		"an excluded role":          {excluding(`clusterRoles: [admin]`), false},
		"applyRules: One":           {classic(`applyRules: One,`, onConfigMaps), false},
		"webhook matchConditions":   {classic(`webhookConfiguration: {matchConditions: [{name: c, expression: "true"}]},`, onConfigMaps), false},
		"a label":                   {given(`to_upper(request.object.metadata.labels.a || '')`), true},
		"data":                      {given(`request.object.data.a`), true},
		"the status":                {given(`request.object.status.phase`), false},
		"the generation":            {given(`request.object.metadata.generation`), false},
		"the whole object":          {given(`request.object`), false},
		"the old object":            {given(`request.oldObject.data.a`), false},
		"the operation":             {given(`request.operation`), false},
		"the user":                  {given(`request.userInfo.username`), false},
		"the service account":       {given(`serviceAccountName`), false},
		"a lookup":                  {given(`settings.data.a`), false},
		"a lookup by a variable":    {given(`alias.a`), false},
		"the time":                  {given(`time_after(time_now_utc(), request.object.data.a)`), false},
		"an age within a filter":    {given(`request.object.data.*[?time_since('', @, '')]`), false},
		"chance":                    {given(`random('[ab]')`), false},
		"a nested variable":         {given(`request.object.data.{{ request.object.data.key }}`), false},
		"CEL: an objectSelector":    {constrained(`objectSelector: {matchLabels: {a: b}}`), true},
		"CEL: a namespaceSelector":  {constrained(`namespaceSelector: {matchLabels: {a: b}}`), false},
		"CEL: an exact version":     {constrained(`matchPolicy: Exact`), false},
		"CEL: excluded updates":     {constrained(`excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], resources: ["*"], operations: [UPDATE]}]`), false},
		"CEL: CREATE, and followed": {generating("CREATE", synchronized), true},
		"CEL: only CREATE":          {generating("CREATE", ""), false},
		"CEL: only DELETE":          {generating("DELETE", synchronized), false},
		"CEL: a label":              {when(`object.metadata.?labels.a.orValue("") == request.object.data.a`), true},
		"CEL: the status":           {when(`has(object.status.phase)`), false},
		"CEL: the old object":       {when(`oldObject == null`), false},
		"CEL: the operation":        {when(`request.operation == "CREATE"`), false},
		"CEL: the user":             {when(`request.userInfo.username == "ann"`), false},
		"CEL: the namespace":        {when(`has(namespaceObject.metadata.labels)`), false},
		"CEL: a lookup":             {when(`resource.Get("v1", "configmaps", "shop", "s") != null`), false},
		"CEL: a variable":           {when(`dyn(variables).v != null`), false},
		"CEL: the time":             {when(`time.now() < timestamp(object.data.a)`), false},
		"CEL: chance":               {when(`random.random("[ab]") == "a"`), false},
	} {
		t.Run(name, func(t *testing.T) {
			rule := compile(t, newEngine(t), c.policy).Programs()[0].Rules[0]
			if rule.DecidedByTrigger != c.want {
				t.Errorf("DecidedByTrigger = %t, want %t", rule.DecidedByTrigger, c.want)
			}
		})
	}
}

func TestCopiesLists(t *testing.T) {
	const (
		list  = `namespace: shop, cloneList: {namespace: bank, kinds: [v1/Secret]}`
		named = `apiVersion: v1, kind: Secret, namespace: shop, name: a, `
		clone = named + `clone: {namespace: bank, name: a}`
		data  = named + `data: {}`
	)
	classic := func(generate string) string {
		return clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, generate: {` + generate + `}}]`)
	}
	both := func(a, b string) string {
		return classic(`foreach: [{list: request.object.data, ` + a + `}, {list: request.object.data, ` + b + `}]`)
	}
	for name, c := range map[string]struct {
		policy string
		want   bool
	}{
		"a cloneList":             {classic(list), true},
		"a clone":                 {classic(clone), false},
		"data":                    {classic(data), false},
		"a cloneList and data":    {both(data, list), true},
		"a cloneList and a clone": {both(list, clone), false},
		"a GeneratingPolicy":      {generatingPolicy("CREATE", "", byExpression(`generator.Apply("shop", [resource.List("v1", "secrets", "bank")])`)), false},
	} {
		t.Run(name, func(t *testing.T) {
			if rule := compile(t, newEngine(t), c.policy).Programs()[0].Rules[0]; rule.CopiesLists != c.want {
				t.Errorf("CopiesLists = %t, want %t", rule.CopiesLists, c.want)
			}
		})
	}
}
