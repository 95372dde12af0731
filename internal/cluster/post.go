package cluster

import (
	"fmt"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine"
)

// forceDryRun makes sure that a call to the API server has no effect, by adding
// dryRun to its query if it is a POST. A lookup runs in scans and dry runs, and
// before anyone knows whether the request at hand will be admitted.
func forceDryRun(call engine.Call, query url.Values) error {
	if isGet(call) {
		return nil
	}
	if err := CheckPost(call); err != nil {
		return err
	}
	query.Set("dryRun", metav1.DryRunAll)
	return nil
}

// CheckPost refuses a write to the API server that cannot be made a dry run.
// Subresources such as proxy, exec and token ignore dryRun.
func CheckPost(call engine.Call) error {
	if target, _ := apipath.Parse(call.Path); call.Method != http.MethodPost || !target.IsCollection() {
		return fmt.Errorf("%w: a lookup changes nothing, so it can POST only a review, or an object to its collection as a dry run", engine.ErrRefused)
	}
	return nil
}
