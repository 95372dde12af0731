package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster/handover"
	openreports "sluice.dev/sluice/pkg/apis/openreports/v1alpha1"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// equivalent is the flag of Sluice's that equals one of Kyverno's.
type equivalent struct {
	name string
	// standard is Sluice's default, in the form that convert gives.
	standard string
	convert  func(string) (string, error)
}

var equivalents = map[string]equivalent{
	"admissionReports":            {"admission-reports", "true", asBool},
	"allowInsecureRegistry":       {"registry-allow-insecure", "false", asBool},
	"allowedResults":              {"report-results", "error,fail,pass,skip,warn", asList},
	"apiCallTimeout":              {"call-timeout", "10s", asDuration},
	"backgroundScan":              {"scan", "true", asBool},
	"backgroundScanInterval":      {"scan-interval", "1h0m0s", asDuration},
	"backgroundScanWorkers":       {"scan-workers", "2", asCount},
	"enableReporting":             {"report-rule-types", "generate,imageVerify,mutate,mutateExisting,validate", asList},
	"forceFailurePolicyIgnore":    {"force-failure-policy-ignore", "false", asBool},
	"imagePullSecrets":            {"registry-secrets", "", asSecretNames},
	"imageVerifyCacheTTLDuration": {"image-cache-ttl", "1h0m0s", asDuration},
	"openreportsEnabled":          {"report-api", wgpolicy.GroupName, asReportAPI},
	"policyReports":               {"reports", "true", asBool},
	"registryCredentialHelpers":   {"registry-logins", "default", asList},
	"skipResourceFilters":         {"scan-filtered", "true", asBool},
	"webhookTimeout":              {"webhook-timeout", "10s", asSeconds},
}

// lacking holds the switches that change what users see and have no equivalent, with the value that needs none.
var lacking = map[string]bool{
	"allowHTTPInNamespacedPolicies": false, "autoUpdateWebhooks": true, "dumpPatches": false, "dumpPayload": false, "enableTracing": false,
	"excludeBootstrapResources": false, "mutatingAdmissionPolicyReports": false, "protectManagedResources": false,
}

// accounted are the flags that are read with others, or that only concern how Kyverno itself runs.
var accounted = sets.New(strings.Fields(`
	enablePolicyException exceptionNamespace omitEvents imageVerifyCacheEnabled enableTuf tufMirror tufRoot tufRootRaw maxAPICallResponseLength
	aggregateReports autoDeleteWebhooks backgroundServiceAccountName caSecretName cleanupServerPort clientRateLimitBurst clientRateLimitQPS
	controllerRuntimeMetricsAddress disableMetrics enableConfigMapCaching enableDeferredLoading eventsRateLimitBurst eventsRateLimitQPS
	genWorkers generateMutatingAdmissionPolicy generateValidatingAdmissionPolicy imageVerifyCacheMaxSize kubeconfig leaderElectionRetryPeriod
	loggingFormat loggingtsFormat maxAdmissionReports maxBackgroundReports maxQueuedEvents metricsPort otelConfig profile profilePort
	reportsServiceAccountName resyncPeriod serverIP servicePort tlsKeyAlgorithm tlsSecretName ttlReconciliationInterval v
	validatingAdmissionPolicyReports webhookServerPort`)...)

// translateFlags adds the flags that equal Kyverno's. It leaves out those that equal Sluice's defaults.
func (s *Settings) translateFlags(given flags) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		harmless, isLacking := lacking[name]
		to, isEquivalent := equivalents[name]
		switch {
		case isEquivalent:
			if value, err := to.convert(given.get(name)); err != nil {
				s.note("--"+name, "left out: %v", err)
			} else if value != to.standard {
				s.flag(to.name, value)
			}
		case accounted.Has(name), isLacking && given.isTrue(name) == harmless:
		default:
			s.note("--"+name, "no equivalent")
		}
	}
	if namespace := exceptionNamespace(given); namespace != "" {
		s.flag("exception-namespace", namespace)
	}
	// Sluice's limit is higher by default, and is only ever raised.
	if size, err := strconv.Atoi(given.get("maxAPICallResponseLength")); err == nil && size > 16<<20 {
		s.flag("call-max-reply-bytes", strconv.Itoa(size))
	}
	s.omitEvents(given)
	s.registries(given)
}

// exceptionNamespace returns where Kyverno honours exceptions, as --exception-namespace says it.
func exceptionNamespace(given flags) string {
	if !given.isTrue("enablePolicyException") {
		return ""
	}
	return cmp.Or(given.get("exceptionNamespace"), "*")
}

// omitEvents joins the flag with the ConfigMap, without whose leave there are no Events of success.
func (s *Settings) omitEvents(given flags) {
	omitted := sets.New(commaList(given.get("omitEvents"))...)
	if _, wantsSuccess := s.take("omit-events"); !wantsSuccess {
		omitted.Insert("PolicyApplied")
	}
	if !omitted.Equal(sets.New("PolicyApplied", "PolicySkipped")) {
		s.listFlag("omit-events", sets.List(omitted))
	}
}

func (s *Settings) registries(given flags) {
	if given["imageVerifyCacheEnabled"] != nil && !given.isTrue("imageVerifyCacheEnabled") {
		s.take("image-cache-ttl")
		s.flag("image-cache-ttl", "0")
	}
	if given.get("imagePullSecrets") != "" {
		s.note("--imagePullSecrets", "copy these Secrets to Sluice's namespace: %s", given.get("imagePullSecrets"))
	}
	if given.isTrue("allowInsecureRegistry") {
		s.note("--allowInsecureRegistry", "add each registry that is on plain HTTP to --http-allowed-hosts")
	}
	if !given.isTrue("enableTuf") {
		return
	}
	if mirror := given.get("tufMirror"); mirror != "" {
		s.flag("tuf-mirror", mirror)
	}
	if given.get("tufRoot")+given.get("tufRootRaw") != "" {
		s.note("--tufRoot", "mount the root.json with extraVolumes, and name it in --tuf-root-file")
	}
}

// noteAbsent accounts for the controllers that a release does without, since Sluice does the work of all.
func (s *Settings) noteAbsent(kyverno *release) {
	if kyverno.deployments[handover.Reports] == nil {
		s.note("reports controller", "Kyverno has none, and Sluice will write reports unless you add --reports=false")
	}
	if kyverno.deployments[handover.Background] == nil {
		s.note("background controller", "Kyverno has none, and Sluice will carry out any generate and mutate-existing rules")
	}
	if kyverno.deployments[handover.Cleanup] == nil {
		s.note("cleanup controller", "Kyverno has none, and Sluice will run any cleanup policies, within the rights of sluice-cleanup")
	}
}

func asBool(text string) (string, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return "", fmt.Errorf("%q is neither true nor false", text)
	}
	return strconv.FormatBool(value), nil
}

func asReportAPI(text string) (string, error) {
	enabled, err := asBool(text)
	if enabled == "true" {
		return openreports.GroupName, nil
	}
	return wgpolicy.GroupName, err
}

func asCount(text string) (string, error) {
	if count, err := strconv.Atoi(text); err != nil || count <= 0 {
		return "", fmt.Errorf("%q is not a positive number", text)
	}
	return text, nil
}

func asDuration(text string) (string, error) {
	value, err := time.ParseDuration(text)
	if err == nil && value <= 0 {
		err = errors.New("it is not positive, so Sluice's default applies")
	}
	return value.String(), err
}

func asSeconds(text string) (string, error) { return asDuration(text + "s") }

func asList(text string) (string, error) {
	return strings.Join(sets.List(sets.New(commaList(text)...)), ","), nil
}

// asSecretNames drops the namespaces, since Sluice may read Secrets only in its own.
func asSecretNames(text string) (string, error) {
	names := commaList(text)
	for i, name := range names {
		names[i] = name[strings.LastIndex(name, "/")+1:]
	}
	return strings.Join(names, ","), nil
}
