package oracle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// The types of WAL record that a diagnosis looks for by name.
const (
	storageCreate    = "Storage/CREATE"
	storageTruncate  = "Storage/TRUNCATE"
	databaseFileCopy = "Database/CREATE_FILE_COPY"
	databaseWALLog   = "Database/CREATE_WAL_LOG"
	pageImage        = "XLOG/FPI"
	heapVisible      = "Heap2/VISIBLE"
)

// A cut is a record after which a fork's blocks from some point on no longer
// hold what older backups have: a truncation or a creation.
type cut struct {
	pgformat.Record
	fork   pagecmp.Fork
	length uint32 // for a truncation, of the main fork
}

func (c cut) makesDatabase() bool { return c.Type == databaseFileCopy || c.Type == databaseWALLog }

// changes is what WAL says happened to one relation.
type changes struct {
	named map[pgformat.BlockRef][]pgformat.Record // in order
	cuts  []cut
}

// lastNamed returns the last record in [from, to) that names a block and passes a test.
func (c *changes) lastNamed(ref pgformat.BlockRef, from, to pagecmp.LSN, test func(pgformat.Record) bool) (pgformat.Record, bool) {
	for _, r := range slices.Backward(c.named[ref]) {
		if r.LSN >= from && r.LSN < to && (test == nil || test(r)) {
			return r, true
		}
	}
	return pgformat.Record{}, false
}

// lastCreation returns the last record before an LSN that made a fork's file or its database's folder.
func (c *changes) lastCreation(fork pagecmp.Fork, before pagecmp.LSN) (cut, bool) {
	for _, cut := range slices.Backward(c.cuts) {
		if cut.fork == fork && cut.Type != storageTruncate && cut.LSN < before {
			return cut, true
		}
	}
	return cut{}, false
}

// A walIndex reads a stretch of WAL when it is first asked, and keeps what it says of each relation.
type walIndex struct {
	wal      WAL
	from, to pagecmp.LSN
	// storage holds the records that make, truncate or remove files and folders.
	// They have no block references, so pg_waldump's relation filter passes them over.
	storage   []pgformat.Record
	relations map[pagecmp.Locator]*changes
	every     []pgformat.Record // with only their LSNs and types
}

// endingAt returns the record that gave a page an LSN, which is that of its end.
func (x *walIndex) endingAt(ctx context.Context, end pagecmp.LSN) (_ pgformat.Record, err error) {
	if x.every == nil {
		err = x.wal.Scan(ctx, x.from, x.to, func(r pgformat.Record) { x.every = append(x.every, pgformat.Record{LSN: r.LSN, Type: r.Type}) })
	}
	next := sort.Search(len(x.every), func(i int) bool { return x.every[i].LSN >= end })
	if next == 0 || end > x.to {
		return pgformat.Record{}, err
	}
	return x.every[next-1], err
}

// readStorage fails if any of the WAL is missing, since a record that cannot be
// read would otherwise look like one that was never written.
func (x *walIndex) readStorage(ctx context.Context) error {
	if x.relations != nil {
		return nil
	}
	if err := x.wal.Require(x.from, x.to); err != nil {
		return fmt.Errorf("reading WAL from %s to %s: %w", x.from, x.to, err)
	}
	err := x.wal.Scan(ctx, x.from, x.to, func(r pgformat.Record) { x.storage = append(x.storage, r) }, "--rmgr=Storage", "--rmgr=Database")
	if err == nil {
		x.relations = map[pagecmp.Locator]*changes{}
	}
	return err
}

// of returns what happened to one relation.
func (x *walIndex) of(ctx context.Context, rel pagecmp.Locator) (*changes, error) {
	err := x.read(ctx, []pagecmp.Locator{rel})
	return x.relations[rel], err
}

// read indexes several relations in one pass.
func (x *walIndex) read(ctx context.Context, relations []pagecmp.Locator) error {
	if err := x.readStorage(ctx); err != nil {
		return err
	}
	wanted := map[pagecmp.Locator]*changes{}
	for _, rel := range relations {
		if x.relations[rel] != nil || wanted[rel] != nil {
			continue
		}
		c := &changes{named: map[pgformat.BlockRef][]pgformat.Record{}}
		for _, r := range x.storage {
			c.cuts = append(c.cuts, cutsIn(r, rel)...)
		}
		x.relations[rel], wanted[rel] = c, c
	}
	if len(wanted) == 0 {
		return nil
	}
	return x.wal.ScanRelations(ctx, x.from, x.to, slices.Collect(maps.Keys(wanted)), func(r pgformat.Record) {
		for _, ref := range r.Blocks {
			if c := wanted[ref.Locator]; c != nil {
				c.named[ref] = append(c.named[ref], r)
			}
		}
	})
}

// A blockLife is what WAL says of a block since its file was made. It reaches
// back through copies of the file's database, which take the block as it is.
type blockLife struct {
	records   []pgformat.Record // that name it, in order
	imaged    []pgformat.Record // those of them that have its image
	created   bool              // the WAL that is left shows the file being made
	viaWALLog bool              // in a database that was copied through WAL
}

func (x *walIndex) life(ctx context.Context, ref pgformat.BlockRef, before pagecmp.LSN) (blockLife, error) {
	c, err := x.of(ctx, ref.Locator)
	if err != nil {
		return blockLife{}, err
	}
	creation, created := c.lastCreation(ref.Fork, before)
	life := blockLife{created: created, viaWALLog: slices.ContainsFunc(c.cuts, func(c cut) bool { return c.Type == databaseWALLog })}
	if creation.Type == databaseFileCopy {
		template := ref
		template.Locator = templateOf(creation.Record, ref.Locator)
		life, err = x.life(ctx, template, creation.LSN)
	}
	for _, r := range c.named[ref] {
		if r.LSN < creation.LSN || r.LSN >= before {
			continue
		}
		life.records = append(life.records, r)
		if slices.Contains(r.Images, ref) {
			life.imaged = append(life.imaged, r)
		}
	}
	return life, err
}

// templateOf returns the relation from which a Database/CREATE_FILE_COPY record copied another.
func templateOf(r pgformat.Record, rel pagecmp.Locator) pagecmp.Locator {
	template, _, _ := r.CopiedFolders()
	template.Number = rel.Number
	return template
}

func cutsIn(r pgformat.Record, rel pagecmp.Locator) (cuts []cut) {
	if file, ok := r.CreatedFile(); ok && file.Locator == rel {
		return []cut{{r, file.Fork, 0}}
	}
	if r.MakesFolder(rel) {
		return []cut{{r, pagecmp.Main, 0}, {r, pagecmp.VM, 0}, {r, pagecmp.Init, 0}}
	}
	if truncation, ok := r.Truncation(); ok && truncation.Locator == rel {
		if truncation.Main {
			cuts = append(cuts, cut{r, pagecmp.Main, truncation.Length})
		}
		if truncation.VM {
			cuts = append(cuts, cut{r, pagecmp.VM, truncation.Length})
		}
	}
	return cuts
}
