package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// The masks for a page whose LSN alone differs between two servers. Unlike those
// of package pagecmp, each needs the WAL record that moved the LSN on one of them.
const (
	// Setting a hint writes XLOG/FPI_FOR_HINT and moves the LSN. With full_page_writes
	// off the record has no image, so xlog_redo passes over it.
	hintLSNMask = "hint-lsn"
	// _hash_freeovflpage registers a page that it leaves alone as REGBUF_NO_CHANGE, but
	// allows it an image. XLogReadBufferForRedo gives every image the record's LSN.
	hashSqueezeLSNMask = "hash-squeeze-lsn"
	// visibilitymap_set and heap_xlog_visible move a heap page's LSN only on a server
	// that logs hints, and two servers may differ in wal_log_hints.
	visibleLSNMask = "visible-lsn"
)

// The length of the LSN and the checksum at the start of a page.
const lsnAndChecksum = 10

// A movedLSN is a block that is equal on two servers but for its LSN.
type movedLSN struct {
	diff         *pagecmp.FileDiff
	block        uint32
	ref          pgformat.BlockRef
	older, newer pagecmp.LSN
}

// maskMovedLSNs takes out of a report, and counts, the blocks whose LSNs differ for a reason that WAL shows.
func (d *diagnosis) maskMovedLSNs(ctx context.Context, report *pagecmp.Report) error {
	var moved []movedLSN
	for i := range report.Diffs {
		found, err := d.findMovedLSNs(&report.Diffs[i])
		if err != nil {
			return err
		}
		moved = append(moved, found...)
	}
	if moved == nil {
		return nil
	}
	var relations []pagecmp.Locator
	for _, m := range moved {
		relations = append(relations, m.ref.Locator)
	}
	index := d.allWAL()
	if err := index.read(ctx, relations); err != nil {
		return fmt.Errorf("explaining the LSNs of %s: %w", moved[0].diff.Path, err)
	}
	// Going backwards keeps each deletion at the end of its list.
	for _, m := range slices.Backward(moved) {
		// The file may have been copied to its present folder since either LSN.
		life, err := index.life(ctx, m.ref, index.to)
		if err != nil {
			return err
		}
		if mask := m.mask(life.records, d.Conditions); mask != "" && m.newer <= index.to {
			report.Masked[mask]++
			i, _ := slices.BinarySearch(m.diff.Blocks, m.block)
			m.diff.Blocks = slices.Delete(m.diff.Blocks, i, i+1)
		}
	}
	report.Diffs = slices.DeleteFunc(report.Diffs, func(diff pagecmp.FileDiff) bool {
		return diff.Rel != nil && len(diff.Blocks) == 0 && diff.GotSize == diff.WantSize
	})
	return nil
}

// findMovedLSNs passes over sequences, whose mask leaves only the LSN to tell an old page from a new one.
func (d *diagnosis) findMovedLSNs(diff *pagecmp.FileDiff) (moved []movedLSN, _ error) {
	if diff.Rel == nil || diff.Rel.Fork != pagecmp.Main {
		return nil, nil
	}
	f := d.newFile(*diff)
	for _, block := range diff.Blocks {
		got, want, err := f.pages(block)
		if err != nil {
			return nil, err
		}
		m := movedLSN{diff, block, f.ref(block), min(got.LSN(), want.LSN()), max(got.LSN(), want.LSN())}
		copy(got, want[:lsnAndChecksum])
		if m.older != m.newer && want.AM() != pagecmp.Sequence && f.equal(got, want, block) {
			moved = append(moved, m)
		}
	}
	return moved, nil
}

// mask returns nothing unless some record since the older LSN can have moved it
// on one server alone, and none has changed the page. A page's LSN is the end of a record.
func (m movedLSN) mask(records []pgformat.Record, c pagecmp.Conditions) (mask string) {
	for _, r := range records {
		if r.LSN < m.older || r.LSN >= m.newer {
			continue
		}
		// The records of a copied database's template name the block under another locator.
		i := slices.IndexFunc(r.Blocks, func(ref pgformat.BlockRef) bool { return ref.Fork == m.ref.Fork && ref.Block == m.ref.Block })
		hasImage := slices.Contains(r.Images, r.Blocks[i])
		switch {
		case r.Type == "XLOG/FPI_FOR_HINT" && !hasImage:
			mask = hintLSNMask
		case r.Type == heapVisible && c.UnloggedHints && !hasImage:
			mask = visibleLSNMask
		case isUnchangedBySqueeze(r, i) && hasImage:
			mask = hashSqueezeLSNMask
		case isUnchangedBySqueeze(r, i), isLockedHashBucket(r, i):
		default:
			return ""
		}
	}
	return mask
}

// isLockedHashBucket reports whether a record names its i-th block only so that replay locks it.
func isLockedHashBucket(r pgformat.Record, i int) bool {
	return i == 0 && r.LocksHashBucket()
}

// isUnchangedBySqueeze reports whether a record's i-th block is the page that
// would have taken the tuples of a freed overflow page, had there been any.
func isUnchangedBySqueeze(r pgformat.Record, i int) bool {
	target := 0
	if isLockedHashBucket(r, 0) {
		target = 1
	}
	return r.Type == "Hash/SQUEEZE_PAGE" && i == target && strings.Contains(r.Detail, "ntups 0,") &&
		!strings.HasPrefix(r.Detail, fmt.Sprintf("prevblkno %d,", r.Blocks[i].Block))
}
