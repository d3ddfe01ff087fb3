package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// file is one member of an archive.
type file struct {
	path    string // with slashes
	mode    fs.FileMode
	content []byte
}

// dated is every member's time, so that an archive depends on its content alone.
var dated = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func tarred(top string, files []file) ([]byte, error) {
	var whole bytes.Buffer
	compressor := gzip.NewWriter(&whole)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{
			Name:    top + "/" + f.path,
			Mode:    int64(f.mode),
			Size:    int64(len(f.content)),
			ModTime: dated,
		}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return whole.Bytes(), err
}

func zipped(top string, files []file) ([]byte, error) {
	var whole bytes.Buffer
	archive := zip.NewWriter(&whole)
	for _, f := range files {
		header := &zip.FileHeader{Name: top + "/" + f.path, Method: zip.Deflate, Modified: dated}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return whole.Bytes(), err
}
