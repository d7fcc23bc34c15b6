fn main() {
    cc::Build::new().cuda(true).cudart("static").file("../part.cu").compile("part");
}
