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

var readPastEnd = regexp.MustCompile(`^could not read blocks? (\d+)\S* in file "([^"]+)": read only 0 of`)

// explainStaleCache explains a statement that asked an SP-GiST index for a block
// which it had used before its own transaction cut the index to nothing.
func (e Evidence) explainStaleCache(ctx context.Context, f *oracle.Finding) error {
	m := readPastEnd.FindStringSubmatch(f.Symptoms[0].Got)
	if m == nil {
		return nil
	}
	file, _ := pagecmp.ParsePath(m[2]) // a temporary file gives none, and has no records
	records, err := e.records(ctx, "--rmgr=Storage", "--rmgr=SPGist", "--rmgr=XLOG")
	block := pgformat.BlockRef{Locator: file.Locator, Fork: pagecmp.Main, Block: pgformat.Number(m[1])}
	var used, cut *pgformat.Record
	isSPGiST, isLogged := false, false
	for i, r := range records {
		isLogged = isLogged || slices.ContainsFunc(r.Blocks, func(b pgformat.BlockRef) bool { return b.Locator == file.Locator && b.Fork == pagecmp.Main })
		isSPGiST = isSPGiST || strings.HasPrefix(r.Type, "SPGist/") && slices.ContainsFunc(r.Blocks, func(b pgformat.BlockRef) bool { return b.Locator == file.Locator })
		if slices.Contains(r.Blocks, block) {
			used, cut = &records[i], nil
		}
		if used != nil && r.Type == "Storage/TRUNCATE" && strings.HasPrefix(r.Detail, m[2]+" to 0 blocks") {
			cut = &records[i]
		}
	}
	signature := model.Signature{Stage: model.StageSource, Subject: "statement", Fault: "spgist-reads-page-from-before-truncation"}
	switch {
	case err != nil:
	case isSPGiST && cut != nil:
		f.Sharpen(signature, fmt.Sprintf("block %d of the SP-GiST index was last used by %v, and %v then emptied the file", block.Block, used, cut))
	case !isLogged && followsTruncateOfSPGiST(e.Steps):
		f.Sharpen(signature, "the file is not logged; the case has an SP-GiST index, and the failed statement follows a TRUNCATE in its own transaction")
	case !isLogged && truncatesInPlace(e.Steps) && e.AMOf(m[2]+"_init") == pagecmp.SPGiST:
		// The metapage keeps a copy of the cache, so the fault can outlast the transaction.
		f.Sharpen(signature, "the file is an SP-GiST index that is not logged, and a transaction truncated a table whose files it had made itself")
	}
	return err
}

func rolledBackHeapSignature() model.Signature {
	return model.Signature{Stage: model.StageSource, Subject: "index", Fault: "entries-for-rolled-back-heap-file"}
}

// explainRolledBackHeap explains an index with entries for rows that went into
// another file than its table's, by a transaction that made that file and did not commit.
func (e Evidence) explainRolledBackHeap(ctx context.Context, f *oracle.Finding) error {
	symptom := f.Symptoms[0]
	family := symptom.Files
	if family == nil || symptom.Sequence != nil || f.Signature.Stage == model.StageWAL {
		return nil
	}
	signature := rolledBackHeapSignature()
	// With this, the index may since have been copied to another file.
	undone := symptom.Index != nil && undoesMoveAndWrite(e.Steps, symptom.Relation)
	if undone && strings.HasPrefix(symptom.Kind, "unlogged") {
		f.Sharpen(signature, "the table is unlogged; a transaction moved it to another tablespace, wrote rows and did not commit")
		return nil
	}
	if undone && undoesMoveAndWrite(stepsWithMinimalWAL(e.Steps), symptom.Relation) {
		f.Sharpen(signature, "with wal_level=minimal, a transaction moved the table to another tablespace, wrote rows and did not commit")
		return nil
	}
	records, err := e.records(ctx)
	committed := committedIn(records)
	uncommitted := map[pagecmp.Locator]pgformat.Record{} // by the file that each made
	lastHeap := map[uint32]pagecmp.Locator{}             // the file of each transaction's latest row
	for _, r := range records {
		if file, ok := r.CreatedFile(); ok && !committed[r.XID] {
			uncommitted[file.Locator] = r
		}
		if len(r.Blocks) == 0 || r.XID == 0 {
			continue
		}
		file := r.Blocks[0].Locator
		if slices.Contains([]string{"Heap/INSERT", "Heap/UPDATE", "Heap2/MULTI_INSERT"}, r.Type) {
			lastHeap[r.XID] = file
			continue
		}
		creation, isLost := uncommitted[lastHeap[r.XID]]
		if isLost && isIndexRecord(r) && (slices.Contains(family, file) || undone) && !slices.Contains(family, lastHeap[r.XID]) {
			f.Sharpen(signature,
				fmt.Sprintf("%v added an index entry for a row in file %s, which %v had made in a transaction that did not commit", r, lastHeap[r.XID], creation))
			break
		}
	}
	return err
}

func isIndexRecord(r pgformat.Record) bool {
	manager, _, _ := strings.Cut(r.Type, "/")
	return slices.Contains([]string{"Btree", "Hash", "Gin", "Gist", "SPGist", "BRIN", "Generic"}, manager)
}
