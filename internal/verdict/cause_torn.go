package verdict

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// invalidPageInRedo matches replay dying on a page that fails verification.
var invalidPageInRedo = regexp.MustCompile(`FATAL:  invalid page in block (\d+) of relation "?([^"\s]+)"?\n.*CONTEXT:  WAL redo at ([0-9A-F]+/[0-9A-F]+) for (\w+/\w+)`)

// A tornRead is a record whose replay read such a page.
type tornRead struct {
	path string
	page pgformat.BlockRef
	at   pagecmp.LSN
}

// tornReadBy finds one whose type starts with some text.
func (e Evidence) tornReadBy(recordType string) (tornRead, bool) {
	for _, m := range invalidPageInRedo.FindAllStringSubmatch(e.Logs, -1) {
		file, _ := pagecmp.ParsePath(m[2])
		at, _ := pagecmp.ParseLSN(m[3]) // the pattern admits only LSNs
		if strings.HasPrefix(m[4], recordType) {
			return tornRead{m[2], pgformat.BlockRef{Locator: file.Locator, Fork: file.Fork, Block: pgformat.Number(m[1])}, at}, true
		}
	}
	return tornRead{}, false
}

// explainTornBucket explains replay that reads a torn page before the image that
// would repair it. Three hash records name their bucket's first page, with no image, only to have it locked.
func (e Evidence) explainTornBucket(ctx context.Context, f *oracle.Finding) error {
	read, ok := e.tornReadBy("Hash/")
	if !ok {
		return nil
	}
	page, at := read.page, read.at
	records, err := e.records(ctx, fmt.Sprint("--relation=", page.Locator))
	records = slices.DeleteFunc(records, func(r pgformat.Record) bool { return r.LSN < at })
	if err != nil || len(records) == 0 || records[0].LSN != at || !records[0].LocksHashBucket() || records[0].Blocks[0] != page {
		return err
	}
	// The first record to change the page must have its image, or the damage has another cause.
	for _, r := range records {
		if slices.Contains(r.Images, page) {
			f.Sharpen(model.Signature{Stage: model.StageCrash, Subject: "postgres", Fault: "redo-locks-torn-hash-bucket"},
				fmt.Sprintf("%v reads block %d only to lock it, and its image comes later, in %v", records[0], page.Block, r))
			break
		}
		if slices.Contains(r.Blocks, page) && (!r.LocksHashBucket() || r.Blocks[0] != page) {
			break
		}
	}
	return nil
}

// explainTornVisible explains replay that reads a torn heap page for a record that has no image
// of it, since hints are not logged, before the truncation after which the page was written anew.
func (e Evidence) explainTornVisible(ctx context.Context, f *oracle.Finding) error {
	read, ok := e.tornReadBy("Heap2/VISIBLE")
	if !ok {
		return nil
	}
	block := read.page.Block
	e.From = read.at
	records, err := e.records(ctx, "--rmgr=Storage")
	for _, r := range records {
		var length uint32
		if _, scanErr := fmt.Sscanf(r.Detail, read.path+" to %d blocks", &length); scanErr == nil && length <= block {
			f.Sharpen(model.Signature{Stage: model.StageCrash, Subject: "postgres", Fault: "redo-marks-torn-page-visible"},
				fmt.Sprintf("Heap2/VISIBLE at %s reads block %d, which the later %v removes, so the page on disk is a newer one", read.at, block, r))
			break
		}
	}
	return err
}
