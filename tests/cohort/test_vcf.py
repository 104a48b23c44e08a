import os
from pathlib import Path

import pysam
import pytest
from cohort.reading import cohort_of, spelled
from cohorts import vcf_header, vcf_record

from pansynth.errors import UserError

REFERENCE = "ACGTACGTACGTACGTACGT"


def cohort(*records, samples=("a", "b"), **settings):
    Path("ref.fa").write_text(f">chrT\n{REFERENCE}\n>chrU\nGGGG\n")
    text = "\n".join([vcf_header(samples, 20), *records]) + "\n"
    return cohort_of("vcf", text, reference="ref.fa", **settings)


def heads(found, length=6):
    return [bases[:length] for bases in spelled(found).values()]


def test_multi_allelic_mixed_ploidy_any_filter_and_more_format_fields():
    record = vcf_record(2, "C", "T,CAA", "1|2:7", "2:9", form="GT:DP", status="fa")
    assert heads(cohort(record)) == ["ATGTAC", "ACAAGT", "ACAAGT"]


def test_bcf_reads_as_vcf_does():
    expected = spelled(cohort(vcf_record(2, "C", "T", "1|0", "0|1")))
    with (
        pysam.VariantFile("input.vcf") as source,
        pysam.VariantFile("input.bcf", "wb", header=source.header) as out,
    ):
        for record in source:
            out.write(record)
    assert spelled(cohort_of("vcf", None, "input.bcf", reference="ref.fa")) == expected


def test_a_snp_inside_a_deletion_is_kept_as_a_call_but_not_spelled():
    found = cohort(vcf_record(1, "ACGT", "A", "1|0", "0|0"), vcf_record(3, "G", "C", "1|1", "0|0"))
    assert heads(found)[:2] == ["AACGTA", "ACCTAC"]
    assert [h.store.snps(h.row).tolist() for h in found.haplotypes] == [[9], [9], [], []]


def test_star_missing_and_symbolic_calls_follow_their_rules_and_are_counted():
    found = cohort(
        vcf_record(2, "C", "*,T", "1|2", ".|2"),
        vcf_record(4, "T", "<DEL>", "0|0", "1|0", info="END=6"),
        vcf_record(9, "A", "<INV>", "1|1", "0/0", info="END=12"),
    )
    assert heads(found) == ["ACGTAC", "ATGTAC", "ACGTGT", "ATGTAC"]
    assert found.counts == {"star_calls": 1, "missing_calls": 1, "symbolic_calls": 2}


def test_a_region_picks_one_of_several_contigs():
    records = vcf_record(6, "C", "T", "1|0", "0|0"), vcf_record(2, "G", "A", "1|0", "0|0", contig="chrU")
    with pytest.raises(UserError, match=r"several contigs.*dataset\.region"):
        cohort(*records)
    assert heads(cohort(*records, region="chrT:5-8"))[:2] == ["ATGT", "ACGT"]
    assert heads(cohort(*records, region="chrU"))[:2] == ["GAGG", "GGGG"]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (vcf_record(2, "C", "T", "0|0", "0/1"), "chrT:2: b is heterozygous and unphased; phase"),
        (vcf_record(2, "G", "T", "0|1", "0|0"), "chrT:2: REF is G but the reference has C"),
        (vcf_record(40, "G", "T", "0|1", "0|0"), "chrT:40: REF is G"),
        (vcf_record(2, "C", "T", "0|1", "0|0", contig="T"), "contig T is not in ref.fa, which has chrT"),
        (vcf_record(2, "C", "T", "0|2", "0|0"), "chrT:2: a genotype names an allele"),
        (vcf_record(2, "C", "T", "0|1"), ".*(cut off|no genotypes)"),
    ],
)
def test_refusals_name_the_record_and_the_remedy(record, cause):
    with pytest.raises(UserError, match=f"input.vcf: {cause}"):
        cohort(record)


def test_a_vcf_without_samples_is_refused():
    with pytest.raises(UserError, match=r"no samples.*dataset\.sites"):
        cohort(vcf_record(2, "C", "T"), samples=())


def test_two_files_that_name_the_contig_differently():
    Path("public.vcf").write_text(f"{vcf_header(['p'], 20)}\n{vcf_record(2, 'C', 'T', '0|1', contig='T')}\n")
    with pytest.raises(UserError, match=r"public\.vcf: no records on chrT.*its contigs: T"):
        cohort(vcf_record(2, "C", "T", "0|1", "0|0"), public_path="public.vcf")


def test_an_index_older_than_its_file_is_not_trusted():
    records = [vcf_record(position, "C", "T", "1|1", "0|0") for position in (2, 6)]
    cohort(records[1])
    pysam.tabix_index("input.vcf", preset="vcf")
    os.utime("input.vcf.gz.tbi", (0, 0))
    expected = spelled(cohort(*records))
    pysam.tabix_compress("input.vcf", "input.vcf.gz", force=True)
    assert spelled(cohort_of("vcf", None, "input.vcf.gz", reference="ref.fa", region="chrT")) == expected


def test_a_deletion_that_reaches_into_the_region_is_counted():
    records = vcf_record(2, "C", "<DEL>", "1|0", "0|0", info="END=7"), vcf_record(10, "C", "T", "1|0", "0|0")
    found = cohort(*records, region="chrT:5-20")
    assert heads(found)[0] == "ACGTAT" and found.counts == {"calls_across_region_ends": 1}


def test_calls_that_a_falling_ploidy_leaves_out_count_as_missing():
    found = cohort(vcf_record(2, "C", "T", "1|0", "1"), vcf_record(6, "C", "T", "1", "1"))
    assert len(found.haplotypes) == 3 and found.counts == {"missing_calls": 1}


def test_rows_of_a_table_of_names_lead_on_and_a_pattern_must_match():
    record = vcf_record(2, "C", "T", "1|0", "0|0")
    Path("names.tsv").write_text("sample_id\tfamily\na\tb\nb\tF\n")
    assert cohort(record, names="names.tsv").individuals == ["F"]
    with pytest.raises(UserError, match="matches no name"):
        cohort(record, name_pattern=r"(\w+)_")
