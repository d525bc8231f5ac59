//! PNG files, as rows of red, green, blue and alpha.

use std::io::{self, BufRead, Cursor, Seek};
use std::path::Path;

use png::{BitDepth, ColorType, Decoder, Encoder, Reader, Transformations};

/// Tells a picture that gtest may replace from a user's.
const MARK: (&str, &str) = ("Software", "gtest");

pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// Of one channel: 1, or 2 in little-endian order.
    pub channel_bytes: usize,
    pub bytes: Vec<u8>,
}

/// The width and the height.
pub fn size(path: &Path) -> Result<[usize; 2], String> {
    let reader = open_file(path)?;
    Ok([reader.info().width as usize, reader.info().height as usize])
}

/// Grey, a palette and a missing alpha all become four channels, since editors choose among them freely.
pub fn decode(file: &[u8], most_bytes: u64) -> Result<Picture, String> {
    let mut reader = open(Cursor::new(file))?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let (colour, depth) = reader.output_color_type();
    let channel_bytes = if depth == BitDepth::Sixteen { 2 } else { 1 };
    if (width as u64 * height as u64).saturating_mul(4 * channel_bytes as u64) > most_bytes {
        return Err(format!("its pixels exceed the limit of {most_bytes} bytes of buffers"));
    }
    let mut stored = vec![0; width * height * colour.samples() * channel_bytes];
    reader.next_frame(&mut stored).map_err(unreadable)?;
    let channels = if colour == ColorType::Rgba { [0, 1, 2, 3] } else { [0, 0, 0, 1] };
    let mut bytes = Vec::with_capacity(width * height * 4 * channel_bytes);
    for pixel in stored.chunks_exact(colour.samples() * channel_bytes) {
        bytes.extend(
            channels
                .iter()
                .flat_map(|channel| pixel[channel * channel_bytes..][..channel_bytes].iter().rev()),
        );
    }
    Ok(Picture { width, height, channel_bytes, bytes })
}

/// Four bytes a pixel.
pub fn encode([width, height]: [usize; 2], pixels: &[u8]) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(ColorType::Rgba);
    encoder.add_text_chunk(MARK.0.to_owned(), MARK.1.to_owned())?;
    encoder.write_header()?.write_image_data(pixels)?;
    Ok(file)
}

pub fn is_ours(path: &Path) -> bool {
    let is_mark = |text: &png::text_metadata::TEXtChunk| (&*text.keyword, &*text.text) == MARK;
    open_file(path).is_ok_and(|reader| reader.info().uncompressed_latin1_text.iter().any(is_mark))
}

fn open_file(path: &Path) -> Result<Reader<impl BufRead + Seek>, String> {
    open(io::BufReader::new(std::fs::File::open(path).map_err(|error| error.to_string())?))
}

fn open<R: BufRead + Seek>(file: R) -> Result<Reader<R>, String> {
    let mut decoder = Decoder::new(file);
    decoder.set_transformations(Transformations::ALPHA);
    decoder.read_info().map_err(unreadable)
}

fn unreadable(error: png::DecodingError) -> String {
    format!("it is not a PNG file ({error})")
}
