package trustroot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/theupdateframework/go-tuf/v2/metadata"
	"github.com/theupdateframework/go-tuf/v2/metadata/config"
	"github.com/theupdateframework/go-tuf/v2/metadata/updater"

	"sluice.dev/sluice/internal/registry/fetch"
)

const (
	trustedRootTarget = "trusted_root.json"
	// maxFileBytes bounds a trusted root, and each file of a TUF repository. The public ones have under 10 KiB.
	maxFileBytes = 1 << 20
)

// version is a trusted root as one update found it. Its methods accept nil, which is no root.
type version struct {
	trusted *root.TrustedRoot
	// expires is when the first of the metadata that vouches for the root does.
	expires   time.Time
	refreshAt time.Time
	// tufRoot and timestampVersion are where the next update starts, so that a mirror cannot go back in time.
	tufRoot          []byte
	timestampVersion int64
	rootVersion      int64
}

func (v *version) isValid() bool      { return v != nil && time.Now().Before(v.expires) }
func (v *version) needsRefresh() bool { return v == nil || !time.Now().Before(v.refreshAt) }

// Parse reads the JSON of a trusted root.
func Parse(text []byte) (*root.TrustedRoot, error) {
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return root.NewTrustedRootFromJSON(text)
}

// download gets the version after previous, which may be nil.
func download(ctx context.Context, client *http.Client, source Source, previous *version) (_ *version, err error) {
	defer func() {
		// The TUF library follows pointers that malformed metadata leaves nil.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed metadata: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("TUF repository: %w", err)
		}
	}()
	tufRoot := []byte(source.Root)
	if previous != nil {
		tufRoot = previous.tufRoot
	}
	files := &downloader{ctx: ctx, http: client}
	repository, err := newUpdater(source.Mirror, tufRoot, files)
	if err != nil {
		return nil, err
	}
	target, err := repository.GetTargetInfo(trustedRootTarget)
	if err != nil {
		return nil, err
	}
	_, text, err := repository.DownloadTarget(target, "", "")
	if err != nil {
		return nil, err
	}
	trusted, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", trustedRootTarget, err)
	}

	set := repository.GetTrustedMetadataSet()
	expiries := []time.Time{set.Root.Signed.Expires, set.Timestamp.Signed.Expires, set.Snapshot.Signed.Expires}
	for _, targets := range set.Targets {
		expiries = append(expiries, targets.Signed.Expires)
	}
	next := &version{
		trusted:          trusted,
		expires:          slices.MinFunc(expiries, time.Time.Compare),
		timestampVersion: set.Timestamp.Signed.Version,
		rootVersion:      set.Root.Signed.Version,
	}
	// A new root may start the timestamps again, which is how TUF recovers from a stolen key.
	if previous != nil && next.rootVersion == previous.rootVersion && next.timestampVersion < previous.timestampVersion {
		return nil, fmt.Errorf("its timestamp went back from version %d to %d", previous.timestampVersion, next.timestampVersion)
	}
	next.refreshAt = time.Now().Add(min(refreshInterval, time.Until(next.expires)/2))
	next.tufRoot, err = set.Root.ToBytes(false)
	return next, err
}

// newUpdater returns a TUF client that touches no file. That of sigstore-go does not say when metadata expires.
func newUpdater(mirror string, tufRoot []byte, files *downloader) (*updater.Updater, error) {
	settings, err := config.New(mirror, tufRoot)
	if err != nil {
		return nil, err
	}
	settings.Fetcher = files
	settings.DisableLocalCache = true
	// Even without a cache, the updater reads the metadata that it finds in this directory.
	settings.LocalMetadataDir = os.DevNull
	repository, err := updater.New(settings)
	if err != nil {
		return nil, fmt.Errorf("its first root.json: %w", err)
	}
	return repository, nil
}

// downloader gets the files of one update. It holds the context, which the TUF library does not pass on.
type downloader struct {
	ctx  context.Context
	http *http.Client
}

// DownloadFile implements the TUF library's Fetcher.
func (d *downloader) DownloadFile(url string, limit int64, _ time.Duration) ([]byte, error) {
	request, err := http.NewRequestWithContext(d.ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	content, err := fetch.Do(d.http, request, min(limit, maxFileBytes))
	if errors.Is(err, fetch.ErrNotFound) {
		// This is how the library learns that there is no later root.
		return nil, &metadata.ErrDownloadHTTP{StatusCode: http.StatusNotFound, URL: request.URL.Redacted()}
	}
	return content, err
}
