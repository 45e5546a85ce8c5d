package verdict

// This file holds the causes that lie in what WAL leaves out, for which replay is not to blame.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/filecopy"
	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// explainInitFork explains an unlogged index that is broken after recovery, whose init fork no record filled.
func (e Evidence) explainInitFork(ctx context.Context, f *oracle.Finding) error {
	s := f.Symptoms[0]
	method, isUnlogged := strings.CutPrefix(s.Kind, "unlogged ")
	if !isUnlogged || s.Index == nil {
		return nil
	}
	storage, err := e.records(ctx, "--rmgr=Storage")
	if err != nil {
		return err
	}
	created := slices.IndexFunc(storage, func(r pgformat.Record) bool {
		file, ok := r.CreatedFile()
		return ok && file.Locator == *s.Index && file.Fork == pagecmp.Init
	})
	filled, err := e.records(ctx, "--relation="+s.Index.String(), "--fork=init")
	if err == nil && created >= 0 && len(filled) == 0 {
		f.Sharpen(model.Signature{Stage: model.StageWAL, Subject: "init:" + method, Fault: oracle.PageNotLogged},
			fmt.Sprintf("%v made the index's init fork, and no record names a page of it", storage[created]))
	}
	return err
}

// explainUnflaggedChange explains wrong bits in the visibility map of a recovered table, if nothing else has.
func (e Evidence) explainUnflaggedChange(ctx context.Context, f *oracle.Finding) error {
	s := f.Symptoms[0]
	if f.Wider != nil || s.Files == nil || s.Error || s.Check != oracle.CheckVisible && s.Check != oracle.CheckFrozen {
		return nil
	}
	records, err := e.recordsOfFile(ctx, s.Files[0])
	if err != nil {
		return err
	}
	storage, err := e.records(ctx, "--rmgr=Storage")
	unflagged := pgformat.UnflaggedChanges(append(records, storage...))
	if err == nil && len(unflagged) > 0 {
		page := slices.MinFunc(slices.Collect(maps.Keys(unflagged)), func(a, b pgformat.BlockRef) int { return cmp.Compare(a.Block, b.Block) })
		f.Sharpen(model.Signature{Stage: model.StageWAL, Subject: "vm:heap", Fault: oracle.ClearingNotLogged},
			fmt.Sprintf("heap page %d had bits set, and %v changed it without the flag which says that they were cleared", page.Block, unflagged[page]))
	}
	return err
}

var missingFile = regexp.MustCompile(`could not open file "([^"]+)": No such file`)

// explainUnloggedCreation explains a file that a recovered server lacks, and that no record makes.
func (e Evidence) explainUnloggedCreation(ctx context.Context, f *oracle.Finding) error {
	m := missingFile.FindStringSubmatch(f.Symptoms[0].Got)
	if m == nil {
		return nil
	}
	file, _ := pagecmp.ParsePath(m[1])
	records, err := e.records(ctx, "--rmgr=Storage", "--rmgr=Database")
	makes := func(r pgformat.Record) bool {
		created, creates := r.CreatedFile()
		_, _, copies := r.CopiedFolders()
		return creates && created.Locator == file.Locator || copies && r.MakesFolder(file.Locator)
	}
	if err == nil && file.Number >= e.FirstUserFile && !slices.ContainsFunc(records, makes) {
		f.Sharpen(model.Signature{Stage: model.StageWAL, Subject: string(file.Fork) + ":" + string(e.AMOf(m[1])), Fault: oracle.CreationNotLogged}, "no record makes any fork of "+m[1])
	}
	return err
}

// explainUnloggedPage explains replay that missed a page which WAL never gave
// it: the first record for that block of a new file only changes it.
func (e Evidence) explainUnloggedPage(ctx context.Context, f *oracle.Finding) error {
	m := invalidPage.FindStringSubmatch(e.Logs)
	if m == nil || f.Signature == filecopy.Signature() {
		return nil
	}
	file, _ := pagecmp.ParsePath(m[2])
	storage, err := e.records(ctx, "--rmgr=Storage")
	storage = slices.DeleteFunc(storage, func(r pgformat.Record) bool { return !r.Creates(file) })
	if err != nil || len(storage) != 1 || file.Fork != pagecmp.Main {
		return err
	}
	page := pgformat.BlockRef{Locator: file.Locator, Fork: file.Fork, Block: pgformat.Number(m[1])}
	var first *pgformat.BlockHeader
	var firstLSN pagecmp.LSN
	err = e.WAL.Skim(storage[0].LSN, e.To, func(h pgformat.Header) {
		for _, block := range h.Blocks {
			if first == nil && block.BlockRef == page {
				first, firstLSN = &block, h.LSN
			}
		}
	})
	if err == nil && first != nil && !first.HasImage && !first.WillInit {
		f.Sharpen(model.Signature{Stage: model.StageWAL, Subject: "main:" + string(e.AMOf(m[2])), Fault: oracle.PageNotLogged},
			fmt.Sprintf("%v made %s, and the first record for its block %d, at %s, neither has an image nor starts the page", storage[0], m[2], page.Block, firstLSN))
	}
	return err
}
