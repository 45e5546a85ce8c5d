package pgformat

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// WAL is a folder of segments, read through pg_waldump.
type WAL struct {
	Run         Runner
	Dir         string
	SegmentSize int
	History     History
}

// A Record is one WAL record.
type Record struct {
	LSN    pagecmp.LSN
	Type   string // resource manager and name, such as Heap/DELETE
	XID    uint32 // of the transaction that wrote it, or 0
	Detail string
	Inits  bool // it starts a heap or BRIN page afresh
	Blocks []BlockRef
	Images []BlockRef // those of Blocks that replay overwrites with a full-page image
}

// A BlockRef is a block that a record names.
type BlockRef struct {
	pagecmp.Locator
	Fork  pagecmp.Fork
	Block uint32
}

func (r Record) String() string { return fmt.Sprintf("%s at %s", r.Type, r.LSN) }

// CopiedFolders reads the detail of a Database/CREATE_FILE_COPY record. Both locators have file number 0.
func (r Record) CopiedFolders() (template, folder pagecmp.Locator, ok bool) {
	if r.Type != "Database/CREATE_FILE_COPY" {
		return template, folder, false
	}
	_, err := fmt.Sscanf(r.Detail, "copy dir %d/%d to %d/%d", &template.Tablespace, &template.Database, &folder.Tablespace, &folder.Database)
	return template, folder, err == nil
}

// CreatedFile reads the detail of a Storage/CREATE record, such as "base/5/16384_vm".
func (r Record) CreatedFile() (_ pagecmp.RelFile, ok bool) {
	file, ok := pagecmp.ParsePath(r.Detail)
	return file, ok && r.Type == "Storage/CREATE"
}

// Creates reports whether the record makes a file.
func (r Record) Creates(file pagecmp.RelFile) bool {
	created, ok := r.CreatedFile()
	return ok && created == file
}

// A Truncation is what a Storage/TRUNCATE record does to a relation.
type Truncation struct {
	pagecmp.Locator
	Length   uint32 // of the main fork
	Main, VM bool   // the forks that it cuts
}

// Truncation reads the detail of such a record: "base/5/16384 to 20 blocks flags 7".
func (r Record) Truncation() (_ Truncation, ok bool) {
	const cutsMain, cutsVM = 1, 2
	words := strings.Fields(r.Detail)
	if r.Type != "Storage/TRUNCATE" || len(words) != 6 {
		return Truncation{}, false
	}
	file, ok := pagecmp.ParsePath(words[0])
	flags := Number(words[5])
	return Truncation{file.Locator, Number(words[2]), flags&cutsMain != 0, flags&cutsVM != 0}, ok
}

// MakesFolder reports whether the record makes the folder of a relation's database. It
// reads the details "create dir 1663/16400" and "copy dir 1663/1 to 1663/16400".
func (r Record) MakesFolder(rel pagecmp.Locator) bool {
	return strings.HasPrefix(r.Type, "Database/CREATE") && strings.HasSuffix(r.Detail, " "+FolderOf(rel))
}

// LocksHashBucket reports whether the record names its first block only so that replay locks it.
func (r Record) LocksHashBucket() bool {
	return strings.HasPrefix(r.Type, "Hash/") && strings.Contains(r.Detail, "is_primary F")
}

// FolderOf names a relation's database folder as WAL records do.
func FolderOf(rel pagecmp.Locator) string { return fmt.Sprint(rel.Tablespace, "/", rel.Database) }

// A Stretch is the WAL from one LSN up to another.
type Stretch struct{ From, To pagecmp.LSN }

// Segment returns the name of the file that holds an LSN of a timeline.
func (w WAL) Segment(timeline uint32, lsn pagecmp.LSN) string {
	return fmt.Sprintf("%08X%08X%08X", timeline, uint32(lsn>>32), uint32(lsn)/uint32(w.SegmentSize))
}

// Scan calls each for the records that start in [from, to) along the history.
// Filters are further options of pg_waldump. The WAL must be flushed up to to.
func (w WAL) Scan(ctx context.Context, from, to pagecmp.LSN, each func(Record), filters ...string) error {
	return w.dump(ctx, from, to, filters, func(line string) {
		if record, ok := parseRecord(line); ok {
			each(record)
		}
	})
}

// ScanRelations is Scan for the records that name a block of any of some relations.
func (w WAL) ScanRelations(ctx context.Context, from, to pagecmp.LSN, relations []pagecmp.Locator, each func(Record)) error {
	if len(relations) == 1 {
		return w.Scan(ctx, from, to, each, "--relation="+relations[0].String())
	}
	// pg_waldump takes only one. Finding the others in its lines costs far less than parsing each line.
	wanted := map[string]bool{}
	for _, rel := range relations {
		wanted[rel.String()] = true
	}
	return w.dump(ctx, from, to, nil, func(line string) {
		for part := range strings.SplitSeq(line, ": rel ") {
			if rel, _, _ := strings.Cut(part, " "); wanted[rel] {
				if record, ok := parseRecord(line); ok {
					each(record)
				}
				return
			}
		}
	})
}

var ranOut = regexp.MustCompile(`(?:could not find a valid record after|invalid record length at) ([0-9A-F]+/[0-9A-F]+)`)

// reachedEnd reports whether pg_waldump's error is only that no record starts
// before the end, as when that falls in a page header.
func reachedEnd(err error, end pagecmp.LSN) bool {
	m := ranOut.FindStringSubmatch(err.Error())
	if m == nil {
		return false
	}
	at, _ := pagecmp.ParseLSN(m[1]) // the pattern admits only LSNs
	return at+longPageHeader >= end
}

func (w WAL) dump(ctx context.Context, from, to pagecmp.LSN, options []string, each func(line string)) error {
	if n := len(w.History); from < to && (n == 0 || from < w.History[0].Begin || to > w.History[n-1].End) {
		return fmt.Errorf("%w: no timeline is known for %s to %s", ErrMissingWAL, from, to)
	}
	for _, t := range w.History {
		start, end := max(from, t.Begin), w.beforeHeader(min(to, t.End))
		if start >= end {
			continue
		}
		// Unless it is told the segments, it takes their size from any file, even one that is not yet written.
		args := slices.Concat([]string{"--path", w.Dir, "--start", start.String(), "--end", end.String()}, options,
			[]string{w.Segment(t.ID, start), w.Segment(t.ID, end-1)})
		if err := w.Run(ctx, &LineWriter{Each: each}, "pg_waldump", args...); err != nil && !reachedEnd(err, end) {
			return fmt.Errorf("reading WAL from %s to %s: %w", start, end, err)
		}
	}
	return nil
}

// beforeHeader moves an LSN at the first record of a segment to the segment's
// start, where pg_waldump can stop without opening it.
func (w WAL) beforeHeader(lsn pagecmp.LSN) pagecmp.LSN {
	if offset := lsn % pagecmp.LSN(w.SegmentSize); offset <= longPageHeader {
		return lsn - offset
	}
	return lsn
}

// Count returns how many records of each type start in [from, to).
func (w WAL) Count(ctx context.Context, from, to pagecmp.LSN) (map[string]int, error) {
	counts := map[string]int{}
	return counts, w.dump(ctx, from, to, []string{"--stats=record"}, func(line string) {
		if fields := strings.Fields(line); len(fields) > 2 && strings.Contains(fields[0], "/") {
			if n, err := strconv.Atoi(fields[1]); err == nil {
				counts[strings.TrimSuffix(fields[0], "+INIT")] += n
			}
		}
	})
}

// parseRecord reads a line such as
//
//	rmgr: Heap  len (rec/tot): 54/54, tx: 7, lsn: 0/01A2, prev 0/0100, desc: DELETE off: 1, blkref #0: rel 1663/5/16384 fork vm blk 0
func parseRecord(line string) (r Record, ok bool) {
	head, desc, ok := strings.Cut(line, ", desc: ")
	fields := strings.Fields(strings.ReplaceAll(head, ",", ""))
	if !ok || len(fields) < 6 || fields[0] != "rmgr:" {
		return r, false
	}
	if r.LSN.UnmarshalText([]byte(fields[len(fields)-3])) != nil {
		return r, false
	}
	r.XID = Number(fields[len(fields)-5])
	refs := strings.Split(desc, ", blkref #")
	name, detail, _ := strings.Cut(refs[0], " ")
	name, r.Inits = strings.CutSuffix(name, "+INIT")
	r.Type, r.Detail = fields[1]+"/"+name, detail
	for _, text := range refs[1:] {
		words := strings.Fields(text)
		ref := BlockRef{Fork: pagecmp.Main}
		if len(words) >= 7 && words[3] == "fork" {
			ref.Fork = pagecmp.Fork(words[4])
			words = slices.Delete(words, 3, 5)
		}
		if len(words) >= 5 {
			ref.Locator, ref.Block = ParseLocator(strings.Split(words[2], "/")), Number(words[4])
			r.Blocks = append(r.Blocks, ref)
			if words[len(words)-1] == "FPW" {
				r.Images = append(r.Images, ref)
			}
		}
	}
	return r, true
}

// ParseLocator reads a tablespace, a database and a file number.
func ParseLocator(parts []string) pagecmp.Locator {
	if len(parts) != 3 {
		return pagecmp.Locator{}
	}
	return pagecmp.Locator{Tablespace: Number(parts[0]), Database: Number(parts[1]), Number: Number(parts[2])}
}

// Number reads digits that PostgreSQL printed.
func Number(digits string) uint32 {
	n, _ := strconv.ParseUint(digits, 10, 32)
	return uint32(n)
}
