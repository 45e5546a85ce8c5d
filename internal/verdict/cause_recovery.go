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

var (
	// failedRedo matches a server dying on one record, with the first block that it names.
	failedRedo = regexp.MustCompile(`(?:PANIC|FATAL):  (.*)\n.*CONTEXT:  WAL redo at (\S+) for (\w+/\w+).*?(?:blkref #\d+: rel (\d+/\d+/\d+).*)?\n`)
	// startupKilled matches replay dying without a word.
	startupKilled = regexp.MustCompile(`startup process \(PID \d+\) was terminated by signal`)
	// lastWords matches the debug message of a record whose page is gone, if replay then dies before it logs anything else.
	lastWords = regexp.MustCompile(`\[startup\] DEBUG:  (page \d+ of relation \S+ does not exist)\n.*CONTEXT:  WAL redo at (\S+) for (BRIN/\w+).*\n(?:[^\[\n]*(?:\[[^s].*)?\n)*?.*startup process \(PID \d+\) was terminated`)
)

// FailedRedo returns the record on which a server's log says that replay died.
func FailedRedo(log string) (_ pagecmp.LSN, ok bool) {
	m := failedRedo.FindStringSubmatch(log)
	if m == nil {
		return 0, false
	}
	at, err := pagecmp.ParseLSN(m[2])
	return at, err == nil
}

// explainRedo names the record that replay died on. The message alone is too wide
// a signature: "invalid lp" only says that some page was not the one the record was written for.
func (e Evidence) explainRedo(ctx context.Context, f *oracle.Finding) error {
	crash := func(fault string) model.Signature {
		return model.Signature{Stage: model.StageCrash, Subject: "postgres", Fault: fault}
	}
	m := failedRedo.FindStringSubmatch(e.Logs)
	if m == nil {
		if !startupKilled.MatchString(e.Logs) {
			return nil
		}
		if last := lastWords.FindStringSubmatch(e.Retry(ctx)); last != nil {
			f.Sharpen(crash("redo-of-brin-on-missing-page"), fmt.Sprintf("started again, replay died right after it found, for %s at %s, that %s", last[3], last[2], last[1]))
		}
		return nil
	}
	message, kind, file := m[1], m[3], pgformat.ParseLocator(strings.Split(m[4], "/"))
	at, err := pagecmp.ParseLSN(m[2])
	if err != nil {
		return err
	}
	f.Sharpen(crash("redo-of-"+Slug(strings.NewReplacer("/", " ", "2", "").Replace(kind)+" "+message)), fmt.Sprintf("replay of %s at %s failed: %s", kind, at, message))
	return e.WAL.Scan(ctx, at, e.To, func(r pgformat.Record) {
		if r.MakesFolder(file) {
			f.Sharpen(crash("redo-into-recreated-database"), fmt.Sprintf("the later %v makes the directory %s again, so the files on disk are another database's", r, pgformat.FolderOf(file)))
		}
	}, "--rmgr=Database")
}

// invalidPage matches each of the warnings that come before replay gives up on such pages.
var invalidPage = regexp.MustCompile(`WARNING:  page (\d+) of relation (\S+) (?:does not exist|is uninitialized)\n`)

// explainTruncatedMap explains replay that misses VM pages which later records
// remove. A truncation forgives the missing pages of the main fork alone.
func (e Evidence) explainTruncatedMap(ctx context.Context, f *oracle.Finding) error {
	pages := invalidPage.FindAllStringSubmatch(e.Logs, -1)
	if pages == nil || !strings.Contains(e.Logs, "PANIC:  WAL contains references to invalid pages") {
		return nil
	}
	records, err := e.records(ctx, "--rmgr=Heap", "--rmgr=Heap2", "--rmgr=Storage")
	var evidence []string
	for _, page := range pages {
		why := clearedThenTruncated(records, page[2], pgformat.Number(page[1]))
		if why == "" {
			return err
		}
		evidence = append(evidence, why)
	}
	f.Sharpen(model.Signature{Stage: model.StageCrash, Subject: "postgres", Fault: "redo-clears-bits-of-truncated-map"}, slices.Compact(evidence)...)
	return err
}

// clearedThenTruncated names the two records that do that to a block of a visibility map, or returns "".
func clearedThenTruncated(records []pgformat.Record, path string, block uint32) string {
	table, isMap := strings.CutSuffix(path, "_vm")
	file, _ := pagecmp.ParsePath(table)
	page := pgformat.BlockRef{Locator: file.Locator, Fork: pagecmp.VM, Block: block}
	var clearing *pgformat.Record
	for _, r := range records {
		if isMap && slices.Contains(r.Blocks, page) && !slices.Contains(r.Images, page) && r.Type != "Heap2/VISIBLE" {
			clearing = &r
		}
		if clearing != nil && r.Type == "Storage/TRUNCATE" && strings.HasPrefix(r.Detail, table+" ") {
			return fmt.Sprintf("%v names block %d of the visibility map without an image, and the later %v cuts that map", clearing, block, r)
		}
	}
	return ""
}

// explainSequence explains a sequence that went back: values were handed out that
// the last record for its page does not cover. If that record gave it a new file, and
// left values reserved in it, the server took those to be covered.
func (e Evidence) explainSequence(ctx context.Context, f *oracle.Finding) error {
	sequence := f.Symptoms[0].Sequence
	if sequence == nil || f.Symptoms[0].Error {
		return nil
	}
	records, err := e.recordsOfFile(ctx, sequence.File)
	if err != nil || len(records) == 0 {
		return err
	}
	last := records[len(records)-1]
	signature := f.Signature
	signature.Fault = "sequence-behind-after-" + Slug(strings.ReplaceAll(last.Type, "/", " "))
	f.Sharpen(signature, fmt.Sprintf("the last of %d records for its page is %v", len(records), last))
	if len(records) == 1 && sequence.Reserved > 0 {
		signature.Fault += "-of-new-file"
		f.Sharpen(signature, fmt.Sprintf("its file was made with log_cnt %d, so nextval wrote no WAL for that many values", sequence.Reserved))
	}
	return nil
}

// recordsOfFile returns the records that name a file since its database's folder was made, for an earlier
// database may have had the same OID. If there are none and the folder is a copy of files, it returns the original's.
func (e Evidence) recordsOfFile(ctx context.Context, file pagecmp.Locator) ([]pgformat.Record, error) {
	databases, err := e.records(ctx, "--rmgr=Database")
	if err != nil {
		return nil, err
	}
	var creation pgformat.Record
	for _, r := range databases {
		if r.MakesFolder(file) {
			creation = r
		}
	}
	since := e
	since.From = max(e.From, creation.LSN)
	records, err := since.records(ctx, "--relation="+file.String())
	if original, _, isCopy := creation.CopiedFolders(); isCopy && err == nil && len(records) == 0 {
		original.Number, e.To = file.Number, creation.LSN
		return e.recordsOfFile(ctx, original)
	}
	return records, err
}
