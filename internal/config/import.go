package config

import (
	"github.com/allot/allot/internal/yarn"
)

// Import reads YARN's allocation file and, unless sitePath is empty, its yarn-site.xml.
// Show the result's [Config.Notes] to the user.
func Import(path, sitePath string) (*Config, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	var site *yarn.File
	if sitePath != "" {
		site = &yarn.File{Name: sitePath}
		if site.Data, err = ReadFile(sitePath); err != nil {
			return nil, err
		}
	}
	return fromYARN(yarn.File{Name: path, Data: data}, site)
}

func fromYARN(allocations yarn.File, site *yarn.File) (*Config, error) {
	policy, notes, err := yarn.Import(allocations, site)
	if err != nil {
		return nil, err
	}
	c := &Config{base: policy}
	for _, note := range notes {
		c.notes = append(c.notes, Warning(note))
	}
	return c, nil
}
