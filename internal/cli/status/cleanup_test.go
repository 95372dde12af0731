package status

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/internal/cli/output"
)

func TestCleanupRows(t *testing.T) {
	const ready = `conditions: [{type: Ready, status: "True"}]`
	o := &Overview{Time: time.Date(2031, time.April, 9, 12, 0, 0, 0, time.UTC)}
	o.addPolicy("DeletingPolicy", decode[storedPolicy](t, `{metadata: {name: jobs}, spec: {schedule: "@daily"}, status: {conditionStatus: {`+ready+`},
		nextExecutionTime: "2031-04-10T00:00:00Z", lastRun: {endTime: "2031-04-09T00:00:00Z", deletedCount: 1200, failedCount: 2,
		failed: [{kind: Job, namespace: shop, name: import, message: denied}, {kind: Pod, message: forbidden}]}}}`))
	o.addPolicy("ClusterCleanupPolicy", decode[storedPolicy](t, `{metadata: {name: trial}, spec: {schedule: "@hourly"}, status: {`+ready+`,
		nextExecutionTime: "2031-04-09T12:00:00Z", lastRun: {endTime: "2031-04-09T11:00:00Z", dryRun: true, wouldDeleteCount: 3}}}`))
	o.addPolicy("CleanupPolicy", decode[storedPolicy](t, `{metadata: {name: never, namespace: shop}, spec: {schedule: "0 0 30 2 *"}, status: {`+ready+`}}`))
	var out bytes.Buffer
	Write(&out, o, 0, output.PaletteFor(&out))
	const want = `Policies: 3 of 3 ready

Cleanup:
POLICY      READY  SCHEDULE    LAST RUN  NEXT RUN  DELETED      FAILED
jobs        True   @daily      12h ago   in 12h    1,200        2
trial       True   @hourly     60m ago   due       3 (dry run)  0
shop/never  True   0 0 30 2 *  -         -         -            -

The last runs failed on:
  jobs: Job shop/import: denied
  jobs: Pod: forbidden

Violated rules: none

Unfinished background work: none
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
