/* Each codec unpacks what each has packed, and notices any damage that changes the text. */
#include "io/gzip.h"
#include "check.h"

static void
make_lines(struct rp_buf *text, size_t size, int alphabet)
{
	for (text->n = 0; text->n + 1 < size;)
		rp_buf_addc(text, (char)pick(alphabet));
	rp_buf_addc(text, '\n');
}

static void
check_unpacking(const struct rp_codec *codec, struct rp_buf *block, struct rp_str text)
{
	struct rp_buf again = {0};

	CHECK(rp_gzip_unpack(codec, &again, rp_buf_str(block)));
	CHECK(rp_str_equal(rp_buf_str(&again), text));
	for (int i = 0; i < 8; i++) {
		char *byte = block->p + RP_GZIP_HEADER + draw(block->n - RP_GZIP_HEADER),
		     was = *byte;

		*byte = (char)(was ^ 1 << i);
		CHECK(!rp_gzip_unpack(codec, &again, rp_buf_str(block)) ||
		      rp_str_equal(rp_buf_str(&again), text));
		*byte = was;
	}
	rp_buf_free(&again);
}

int
main(void)
{
	struct rp_buf text = {0}, block = {0};

	for (size_t size = 1; size <= RP_GZIP_TEXT; size *= 8)
		for (int alphabet = 1; alphabet <= 256; alphabet *= 16) {
			make_lines(&text, size, alphabet);
			for (size_t i = 0; rp_codecs[i]; i++) {
				rp_gzip_pack(rp_codecs[i], &block, rp_buf_str(&text),
				             pick(2) ? RP_GZIP_FAST : RP_GZIP_SMALL);
				CHECK(rp_gzip_stated_size(rp_buf_str(&block)) == block.n);
				for (size_t j = 0; rp_codecs[j]; j++)
					check_unpacking(rp_codecs[j], &block, rp_buf_str(&text));
			}
		}
	rp_gzip_pack(rp_codecs[0], &block, RP_STR("the start of a very long line"), RP_GZIP_FAST);
	CHECK(rp_gzip_stated_size(rp_buf_str(&block)) == 0);
	rp_buf_free(&text);
	rp_buf_free(&block);
	return 0;
}
